#include "suitei/regression/effects.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "linalg/workers.h"
#include "regression/predict/average_prediction.h"
#include "suitei/error.h"

namespace suitei::regression {
namespace {

using detail::AveragePrediction;
using detail::PredictionSum;

constexpr std::size_t most_unasked_levels = 30;
constexpr int curve_points = 41;

// What the plain terms make of a column.
struct ColumnUse {
  bool is_read = false;
  // Whether some term jumps as it changes, and so has no derivative to speak of.
  bool has_steps = false;
  // The variable that has its categories.
  std::optional<std::size_t> category;
};

ColumnUse use_of(const detail::Basis& basis, const std::string& column) {
  ColumnUse use;
  for (const detail::Term& term : basis.terms) {
    for (const std::size_t index : term) {
      const detail::Variable& variable = basis.variables[index];
      const bool is_bare = basis.facts.columns.contains(variable.label);
      std::vector<std::string> names = {variable.label};
      if (!is_bare) detail::collect_names(detail::parse_expression(variable.label), names);
      if (std::ranges::count(names, column) == 0) continue;
      use.is_read = true;
      if (variable.is_category && variable.input) use.category = index;
      const bool jumps = variable.label.find_first_of("<>") != std::string::npos ||
                         variable.label.find("!=") != std::string::npos ||
                         variable.label.find("==") != std::string::npos ||
                         variable.label.find("floor(") != std::string::npos;
      use.has_steps = use.has_steps || variable.is_computed() || (!is_bare && jumps);
    }
  }
  return use;
}

// The effects and the curve of one column.
class ColumnEffects {
 public:
  ColumnEffects(const detail::Layout& layout, const AveragePrediction& average, std::size_t input,
                const EffectOptions& options)
      : average_(average),
        input_(average.inputs()[input]),
        numbers_(average.sample().numbers(input)),
        use_(use_of(layout.basis(), input_.name)),
        level_(options.level) {
    const auto is_truth = [](double x) { return x == 0 || x == 1 || std::isnan(x); };
    if (use_.category) {
      levels_ = layout.levels()[*use_.category];
      const auto reference =
          levels_.begin() + static_cast<std::ptrdiff_t>(layout.reference_level(*use_.category));
      std::rotate(levels_.begin(), reference, reference + 1);
    } else if (numbers_.empty()) {
      for (const std::string& word : average.sample().text(input)) {
        if (!word.empty()) levels_.push_back(detail::level_name(word));
      }
      detail::sort_levels(levels_, {});
    } else if (std::ranges::all_of(numbers_, is_truth)) {
      levels_ = {"0", "1"};
    } else if (use_.has_steps) {
      // A step about each of a few values may cross no jump, so those are taken as categories.
      std::set<double> values;
      for (const double x : numbers_) {
        if (std::isfinite(x) && values.size() <= most_unasked_levels) values.insert(x + 0.0);
      }
      if (values.size() < 2 || values.size() > most_unasked_levels) return;
      for (const double x : values) levels_.push_back(fmt::format("{}", x));
    }
  }

  [[nodiscard]] bool is_wanted_unasked() const {
    return use_.is_read && levels_.size() <= most_unasked_levels;
  }

  [[nodiscard]] std::vector<Effect> effects() const {
    if (levels_.empty()) return {slope()};
    PredictionSum first;
    add_level(0, -1, first);
    std::vector<Effect> found;
    for (std::size_t level = 1; level < levels_.size(); ++level) {
      PredictionSum sum = first;
      add_level(level, 1, sum);
      found.push_back({input_.name, fmt::format("{} - {}", shown(level), shown(0))});
      average_.describe(sum, level_, false, found.back());
    }
    return found;
  }

  [[nodiscard]] EffectCurve curve() const {
    EffectCurve result{input_.name};
    const auto add_point = [&](const PredictionSum& sum) {
      Effect point;
      average_.describe(sum, level_, true, point);
      result.mean.push_back(point.estimate);
      result.lower.push_back(point.lower);
      result.upper.push_back(point.upper);
    };
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      PredictionSum sum;
      add_level(level, 1, sum);
      result.levels.push_back(shown(level));
      add_point(sum);
    }
    const detail::Interval range = spread().first;
    for (int point = 0; levels_.empty() && point < curve_points; ++point) {
      const double x =
          result.x.emplace_back(std::lerp(range.from, range.to, point / (curve_points - 1.0)));
      PredictionSum sum;
      average_.add(input_.name, {.doubles = &x, .stride = 0}, average_.shares(), sum);
      add_point(sum);
    }
    return result;
  }

 private:
  [[nodiscard]] std::string shown(std::size_t level) const {
    if (input_.type != io::ColumnType::logical || !input_.numeric) return levels_[level];
    return levels_[level] == "0" ? "false" : "true";
  }

  void add_level(std::size_t level, double sign, PredictionSum& sum) const {
    std::vector<double> multiples = average_.shares();
    for (double& multiple : multiples) multiple *= sign;
    const std::vector<std::string_view> words(multiples.size(), levels_[level]);
    const double number = detail::level_number(levels_[level]).value_or(not_available);
    average_.add(input_.name,
                 input_.numeric ? detail::ColumnView{.doubles = &number, .stride = 0}
                                : detail::ColumnView{.text = words.data()},
                 multiples, sum);
  }

  // The range and the standard deviation.
  [[nodiscard]] std::pair<detail::Interval, double> spread() const {
    detail::Interval range;
    detail::Moments moments;
    for (std::size_t row = 0; row < numbers_.size(); ++row) {
      if (average_.shares()[row] == 0) continue;
      range.cover({numbers_[row], numbers_[row]});
      moments.merge({average_.shares()[row], numbers_[row]});
    }
    return {range, moments.squares > 0 ? std::sqrt(moments.squares) : std::abs(moments.mean)};
  }

  // By central differences. A short step never crosses zero, where a log or a root would end.
  [[nodiscard]] Effect slope() const {
    const auto [range, sd] = spread();
    std::vector<double> above = numbers_;
    std::vector<double> below = numbers_;
    std::vector<double> multiples = average_.shares();
    for (std::size_t row = 0; row < multiples.size(); ++row) {
      if (multiples[row] == 0) continue;
      const double x = numbers_[row];
      const double step = use_.has_steps ? sd / 2 : 1e-4 * std::clamp(std::abs(x), sd / 1000, sd);
      above[row] = use_.has_steps ? std::min(x + step, range.to) : x + step;
      below[row] = use_.has_steps ? std::max(x - step, range.from) : x - step;
      if (!use_.has_steps && range.from >= 0) below[row] = std::max(below[row], x / 2);
      multiples[row] /= above[row] - below[row];
    }
    PredictionSum sum;
    average_.add(input_.name, {above.data()}, multiples, sum);
    for (double& multiple : multiples) multiple = -multiple;
    average_.add(input_.name, {below.data()}, multiples, sum);
    Effect effect{input_.name, use_.has_steps ? "per unit, over one sd" : "per unit"};
    average_.describe(sum, level_, false, effect);
    return effect;
  }

  const AveragePrediction& average_;
  const detail::Input& input_;
  const std::vector<double>& numbers_;
  ColumnUse use_;
  double level_;
  // The reference first. Empty for a number.
  std::vector<std::string> levels_;
};

}  // namespace

Effects effects(const Model& model, const Data& data, const EffectOptions& options,
                const RunOptions& run) {
  detail::check_level(options.level);
  if (model.responses().size() > 1)
    throw InvalidArgument("effects takes a model with one response", "fit each by itself");
  const detail::Layout& layout = model.fitted().layout();
  const detail::Basis& basis = layout.basis();
  std::vector<std::string> names = basis.predictors();
  const auto source = detail::Source::open(data, names);
  std::erase_if(names, [&](const std::string& name) { return !use_of(basis, name).is_read; });
  for (const std::string& name : options.of) {
    if (std::ranges::count(names, name) > 0) continue;
    throw InvalidArgument(fmt::format("no plain term reads a column '{}'", printable(name)),
                          "the terms read " + detail::list_names(names));
  }
  if (!options.of.empty()) names = options.of;

  // A row costs a prediction at each kernel of a sampled posterior, and at each point of a curve.
  const std::size_t most_rows =
      model.fitted().summary.is_sampled
          ? 10'000
          : std::min<std::size_t>(100'000, 2'000'000 / basis.inputs.size());
  const AveragePrediction average(model, *source, most_rows, run);
  const auto& shares = average.shares();
  Effects result{basis.formula.text, average.response(), options.level,
                 shares.size() - std::ranges::count(shares, 0.0), average.sample().total_rows()};
  const detail::Workers workers(run.threads, [&] {
    if (run.on_progress) run.on_progress(result.given_rows);
  });
  std::vector<std::pair<std::vector<Effect>, std::optional<EffectCurve>>> found(names.size());
  detail::Workers::for_each(
      names.size(), 1e3 * static_cast<double>(shares.size()), [&](std::size_t at) {
        const auto input = std::ranges::find(average.inputs(), names[at], &detail::Input::name);
        const ColumnEffects column(layout, average, input - average.inputs().begin(), options);
        if (options.of.empty() && !column.is_wanted_unasked()) return;
        found[at].first = column.effects();
        if (options.curves) found[at].second = column.curve();
      });
  for (auto& [some, curve] : found) {
    result.effects.insert(result.effects.end(), some.begin(), some.end());
    if (curve) result.curves.push_back(std::move(*curve));
  }
  return result;
}

}  // namespace suitei::regression
