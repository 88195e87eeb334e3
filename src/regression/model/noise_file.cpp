#include "regression/model/noise_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace suitei::regression::detail {
namespace {

// Takes finite numbers from an array, in order.
class NumberReader {
 public:
  NumberReader(const io::Container& file, std::string name)
      : file_(file), name_(std::move(name)), rest_(file.array<double>(name_)) {
    require(are_finite(rest_));
  }

  std::vector<double> take(std::size_t count) {
    require(count <= rest_.size());
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return {taken.begin(), taken.end()};
  }
  double number() { return take(1)[0]; }
  double at_least_zero() {
    const double value = number();
    require(value >= 0);
    return value;
  }
  std::size_t below(std::size_t limit) {
    const double value = at_least_zero();
    require(value < static_cast<double>(limit));
    return static_cast<std::size_t>(value);
  }

  [[nodiscard]] std::size_t left() const { return rest_.size(); }
  void require(bool holds) const { file_.require(holds, name_); }

 private:
  const io::Container& file_;
  std::string name_;
  std::span<const double> rest_;
};

void append(std::vector<double>& numbers, std::span<const double> more) {
  numbers.insert(numbers.end(), more.begin(), more.end());
}

// Layout: for each covariate its kind, its index, its number of knots or levels, and any knots.
void write_covariates(RegressionWriter& file, const std::string& prefix,
                      std::span<const Covariate> covariates) {
  std::vector<double>& numbers = file.new_array();
  std::vector<std::string> levels;
  for (const Covariate& covariate : covariates) {
    numbers.insert(numbers.end(),
                   {static_cast<double>(covariate.kind), static_cast<double>(covariate.index),
                    static_cast<double>(covariate.size())});
    append(numbers, covariate.knots);
    levels.insert(levels.end(), covariate.levels.begin(), covariate.levels.end());
  }
  file.add(prefix + "covariates", numbers);
  file.add_strings(prefix + "levels", levels);
}

std::vector<Covariate> read_covariates(const io::Container& file, const std::string& prefix,
                                       const Basis& basis) {
  const std::vector<std::string> all_levels = file.strings(prefix + "levels");
  std::span levels(all_levels);
  std::vector<Covariate> covariates;
  for (NumberReader numbers(file, prefix + "covariates"); numbers.left() > 0;) {
    Covariate& covariate = covariates.emplace_back();
    covariate.kind = static_cast<Covariate::Kind>(numbers.below(3));
    if (covariate.kind == Covariate::Kind::category) {
      covariate.index = numbers.below(basis.variables.size());
      const auto own = levels.first(numbers.below(levels.size() + 1));
      numbers.require(basis.variables[covariate.index].is_category && !own.empty());
      covariate.levels.assign(own.begin(), own.end());
      levels = levels.subspan(own.size());
    } else {
      const bool is_number = covariate.kind == Covariate::Kind::number;
      covariate.index = numbers.below(is_number ? basis.predictor_inputs : 1);
      const std::vector<double>& knots = covariate.knots = numbers.take(numbers.below(100));
      numbers.require(knots.size() > 1 &&
                      std::ranges::adjacent_find(knots, std::greater_equal<>()) == knots.end());
    }
  }
  return covariates;
}

std::size_t count_columns(std::span<const Covariate> covariates) {
  std::size_t count = 0;
  for (const Covariate& covariate : covariates) count += covariate.size();
  return count;
}

// Layout: the four totals; the scores; the upper triangle of the products, row by row.
void write_variance_sums(RegressionWriter& file, const std::string& prefix,
                         const VarianceSums& sums) {
  write_covariates(file, prefix, sums.covariates);
  const std::size_t size = count_columns(sums.covariates);
  std::vector<double>& numbers = file.new_array();
  numbers = {sums.weight, sums.squares, sums.responses, sums.dispersion};
  append(numbers, std::span(sums.scores).first(size));
  for (std::size_t i = 0; i < size; ++i) append(numbers, {sums.products[i] + i, size - i});
  file.add(prefix + "variance_sums", numbers);
}

VarianceSums read_variance_sums(const io::Container& file, const std::string& prefix,
                                const Basis& basis) {
  VarianceSums sums{read_covariates(file, prefix, basis)};
  const std::size_t size = count_columns(sums.covariates);
  NumberReader numbers(file, prefix + "variance_sums");
  sums.weight = numbers.at_least_zero();
  sums.squares = numbers.at_least_zero();
  sums.responses = numbers.number();
  sums.dispersion = numbers.at_least_zero();
  sums.scores = numbers.take(size);
  numbers.require(numbers.left() == size * (size + 1) / 2);
  sums.products = Matrix(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = i; j < size; ++j)
      sums.products[i][j] = sums.products[j][i] = numbers.at_least_zero();
  }
  return sums;
}

}  // namespace

std::string noise_prefix(std::size_t part, std::size_t response) {
  return fmt::format("noise.{}.{}.", part, response);
}

void write_noise_sums(RegressionWriter& file, const std::string& prefix, const NoiseSums& sums) {
  write_variance_sums(file, prefix, sums.variance);
  const SandwichSums& sandwich = sums.sandwich;
  file.add_strings(prefix + "columns", sandwich.columns);
  file.add_triangle(prefix + "meat", sandwich.meat);
  file.add_triangle(prefix + "gram", sandwich.gram);
  std::vector<double>& numbers = file.new_array();
  numbers = {sandwich.weight, sandwich.squares, sandwich.is_sampled ? 1.0 : 0.0};
  append(numbers, sandwich.inverse_df);
  file.add(prefix + "sandwich", numbers);
}

NoiseSums read_noise_sums(const io::Container& file, const std::string& prefix,
                          const Basis& basis) {
  SandwichSums sandwich{file.strings(prefix + "columns")};
  sandwich.meat = read_triangle(file, prefix + "meat", sandwich.columns.size());
  sandwich.gram = read_triangle(file, prefix + "gram", sandwich.columns.size());
  NumberReader numbers(file, prefix + "sandwich");
  sandwich.weight = numbers.at_least_zero();
  sandwich.squares = numbers.at_least_zero();
  sandwich.is_sampled = numbers.below(2) == 1;
  while (sandwich.inverse_df.size() < sandwich.columns.size())
    sandwich.inverse_df.push_back(numbers.at_least_zero());
  return {read_variance_sums(file, prefix, basis), std::move(sandwich)};
}

// Layout: the level and the misfit; then for each curve its means, and its variances.
void write_variance_function(RegressionWriter& file, const std::string& name,
                             const VarianceFunction& function) {
  std::vector<double>& numbers = file.new_array();
  numbers = {function.level, function.misfit};
  for (const VarianceFunction::Curve& curve : function.curves) {
    append(numbers, curve.means);
    append(numbers, curve.variances);
  }
  file.add(name, numbers);
}

VarianceFunction read_variance_function(const io::Container& file, const std::string& name,
                                        const VarianceSums& sums, const Layout& layout) {
  NumberReader numbers(file, name);
  VarianceFunction function{.level = numbers.number()};
  function.misfit = numbers.at_least_zero();
  for (const Covariate& covariate : sums.covariates) {
    numbers.require(covariate.levels.empty() ||
                    covariate.levels == layout.levels()[covariate.index]);
    function.curves.push_back(
        {covariate, numbers.take(covariate.size() + 1), numbers.take(covariate.size() + 1)});
  }
  return function;
}

void write_reservoir(RegressionWriter& file, const Reservoir& reservoir) {
  SampledRows rows = reservoir.rows();
  if (rows.positions.empty()) return;
  file.set("sample_threshold", reservoir.threshold());
  file.set("sample_seen", static_cast<double>(reservoir.seen()));
  file.add("sample_priorities", file.new_array() = rows.priorities);
  file.add("sample_positions", file.new_array() = {rows.positions.begin(), rows.positions.end()});
  for (std::size_t input = 0; input < rows.numbers.size(); ++input) {
    const std::string name = fmt::format("sample.{}", input);
    if (rows.words[input].empty()) {
      file.add(name, file.new_array() = std::move(rows.numbers[input]));
    } else {
      file.add_strings(
          name, std::vector<std::string>(rows.words[input].begin(), rows.words[input].end()));
    }
  }
}

Reservoir read_reservoir(const io::Container& file, const Layout& layout) {
  if (!file.has("sample_seen")) return Reservoir(layout.shared_basis());
  const std::uint64_t seen = file.count("sample_seen");
  SampledRows rows;
  for (NumberReader positions(file, "sample_positions"); positions.left() > 0;)
    rows.positions.push_back(positions.below(std::uint64_t{1} << 53U));
  rows.priorities = NumberReader(file, "sample_priorities").take(rows.positions.size());
  std::vector<std::vector<std::string>> text;
  for (const Input& input : layout.basis().inputs) {
    const std::string name = fmt::format("sample.{}", text.size());
    const auto numbers = input.numeric ? file.array<double>(name) : std::span<const double>();
    text.push_back(input.numeric ? std::vector<std::string>() : file.strings(name));
    file.require(numbers.size() + text.back().size() == rows.positions.size(), name);
    rows.numbers.emplace_back(numbers.begin(), numbers.end());
    rows.words.emplace_back(text.back().begin(), text.back().end());
  }
  return {layout.shared_basis(), rows, file.number("sample_threshold"), seen};
}

}  // namespace suitei::regression::detail
