// A smooth has too few knots if it uses nearly all of them, or if it leaves residuals that are
// alike at neighbouring x. The first sign alone would miss a curve that turns so often that the
// knots see only noise in it, and fit a straight line.

#include "regression/diagnostics/knot_check.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <span>

#include "regression/diagnostics/residuals.h"

namespace suitei::regression::detail {
namespace {

// 24 knots, with their gaps halved four times.
constexpr std::size_t most_knots = 369;
constexpr std::size_t finest_bins = 2 * (most_knots - 1);
// Of the whole model, so that its factorisations stay affordable.
constexpr double most_columns = 1500;

constexpr double most_used_share = 0.8;
// A false alarm costs only time, since the penalty keeps spare knots idle.
constexpr double most_z_score = 2.5;

// Sums of the weighted residuals in a short stretch of x, and of their squares.
struct Bin {
  double sum = 0;
  double squares = 0;

  Bin operator+(const Bin& other) const { return {sum + other.sum, squares + other.squares}; }
};

// The z-score of the sum of products of neighbouring bins, which is standard Normal if the
// residuals are independent, whatever their variances. It is the highest over bins of doubling
// widths, up to half the gap between knots.
double neighbour_z_score(std::vector<Bin> bins, std::size_t knots) {
  double highest = 0;
  for (; bins.size() >= 2 * (knots - 1); bins.resize(bins.size() / 2)) {
    double products = 0;
    double variance = 0;
    Bin previous;
    for (const Bin& bin : bins) {
      if (bin.squares == 0) continue;
      products += previous.sum * bin.sum;
      variance += previous.squares * bin.squares;
      previous = bin;
    }
    if (variance > 0) highest = std::max(highest, products / std::sqrt(variance));
    for (std::size_t at = 0; at < bins.size() / 2; ++at) bins[at] = bins[2 * at] + bins[2 * at + 1];
  }
  return highest;
}

// One smooth in one term. It has bins for each response, and for each cell of the term's
// categories. They are as many in each gap between knots.
class BinnedResiduals {
 public:
  BinnedResiduals(const Fitted& fitted, std::size_t term, const Variable& smooth)
      : basis_(&fitted.layout().basis()),
        term_(term),
        smooth_(&smooth),
        grouping_(fitted.statistics.totals().scheme->terms[term].grouping),
        cells_(grouping_ ? fitted.statistics.totals().categories.cells[*grouping_].size() : 1),
        bins_(fitted.responses.size() * cells_ * finest_bins) {}

  [[nodiscard]] const std::string& label() const { return smooth_->label; }

  void add(const Residuals& residuals) {
    const Expander& rows = residuals.slice.rows();
    // In s(x):z a residual bears on the curve in proportion to z.
    WideMatrix values(1, rows.count());
    std::vector<double> factors(rows.count(), 1);
    for (const std::size_t index : basis_->terms[term_]) {
      const Variable& variable = basis_->variables[index];
      if (variable.is_category || variable.expansion) continue;
      variable.argument.evaluate(rows.inputs(), rows.count(), values[0]);
      for (std::size_t row = 0; row < rows.count(); ++row) factors[row] *= values.high[0][row];
    }
    smooth_->argument.evaluate(rows.inputs(), rows.count(), values[0]);
    const Interval range = basis_->facts.ranges.at(label());
    const std::vector<double>& knots = basis_->facts.knots.at(label()).plain;
    for (std::size_t at = 0; at < residuals.rows.size(); ++at) {
      const std::size_t row = residuals.rows[at];
      const std::size_t cell = grouping_ ? residuals.slice.cell(*grouping_, row) : 0;
      const double share = (values.high[0][row] - range.from) / (range.to - range.from);
      const double score = residuals.values[at] * residuals.slice.precision(row) * factors[row];
      const double frequency = residuals.slice.frequency(row);
      Bin& bin = bins_[(residuals.response * cells_ + cell) * finest_bins + bin_of(share, knots)];
      bin = bin + Bin{frequency * score, frequency * score * score};
    }
  }

  void merge(const BinnedResiduals& other) {
    std::ranges::transform(bins_, other.bins_, bins_.begin(), std::plus<>());
  }

  [[nodiscard]] bool show_a_pattern() const {
    const std::size_t knots = basis_->facts.knots.at(label()).plain.size();
    for (auto first = bins_.begin(); first != bins_.end(); first += finest_bins) {
      if (neighbour_z_score({first, first + finest_bins}, knots) > most_z_score) return true;
    }
    return false;
  }

 private:
  static std::size_t bin_of(double share, std::span<const double> knots) {
    const auto left = std::upper_bound(knots.begin() + 1, knots.end() - 1, share) - 1;
    const double gaps =
        static_cast<double>(left - knots.begin()) + (share - left[0]) / (left[1] - left[0]);
    const double bin = gaps / static_cast<double>(knots.size() - 1) * finest_bins;
    return static_cast<std::size_t>(bin > 0 ? std::min(bin, finest_bins - 1.0) : 0);
  }

  const Basis* basis_;
  std::size_t term_;
  const Variable* smooth_;
  std::optional<std::size_t> grouping_;
  std::size_t cells_;
  std::vector<Bin> bins_;
};

// Adds the labels of the smooths whose residuals show a pattern.
void check_residuals(const Fitted& fitted, const std::vector<BinnedResiduals>& empty,
                     const Data& data, const RunOptions& run, std::set<std::string>& labels) {
  const std::vector<Input>& inputs = fitted.layout().basis().inputs;
  std::vector slots(choose_slots(run), empty);
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    for_each_residuals(fitted, chunk, [&](const Residuals& residuals) {
      for (BinnedResiduals& binned : slots[slot]) binned.add(residuals);
    });
  };
  Source::open(data, names_of(inputs))->scan({inputs, slots.size(), visit}, run);
  for (std::size_t index = 0; index < empty.size(); ++index) {
    BinnedResiduals& total = slots[0][index];
    for (std::size_t slot = 1; slot < slots.size(); ++slot) total.merge(slots[slot][index]);
    if (total.show_a_pattern()) labels.insert(total.label());
  }
}

// Whether some curve of the term has nearly as many degrees of freedom as knots.
bool uses_its_knots(const Fitted& fitted, std::size_t term, std::size_t knots) {
  for (std::size_t response = 0; response < fitted.responses.size(); ++response) {
    const SparsePosterior* posterior = fitted.estimates.sparse(response);
    if (posterior == nullptr) continue;
    for (const BlockDesign::Curve& curve : posterior->design().curves) {
      const double most = most_used_share * static_cast<double>((knots - 1) * curve.count);
      if (curve.term == term && posterior->effective_df(curve) > most) return true;
    }
  }
  return false;
}

// The columns of the terms that have a variable of some kind.
double columns_with(const Layout& layout, const std::function<bool(const Variable&)>& is_of_kind) {
  const Basis& basis = layout.basis();
  std::size_t columns = 0;
  for (std::size_t term = 0; term < basis.terms.size(); ++term) {
    if (std::ranges::any_of(basis.terms[term],
                            [&](std::size_t index) { return is_of_kind(basis.variables[index]); }))
      columns += layout.term_start(term + 1) - layout.term_start(term);
  }
  return static_cast<double>(columns);
}

}  // namespace

SharedBasis with_more_knots(const Basis& basis, const Fitted& fitted, const Data& data,
                            const RunOptions& run) {
  if (basis.facts.knots.empty() || !is_repeatable(data)) return nullptr;
  // Without noise the residuals always show a pattern, however small they are.
  const auto is_close = [](const ResponseSummary& fit) { return !(fit.r_squared < 1 - 1e-9); };
  if (!fitted.family && std::ranges::all_of(fitted.summary.responses, is_close)) return nullptr;

  std::set<std::string> too_few;
  std::vector<BinnedResiduals> to_check;
  for (std::size_t term = 0; term < basis.terms.size(); ++term) {
    for (const std::size_t index : basis.terms[term]) {
      const Variable& smooth = basis.variables[index];
      if (!smooth.is_smooth() || !smooth.expansion->may_take_more_knots) continue;
      const auto knots = basis.facts.knots.find(smooth.label);
      if (knots == basis.facts.knots.end()) continue;
      const std::size_t count = knots->second.plain.size();
      if (count >= std::min(most_knots, basis.facts.samples.at(smooth.label).size())) continue;
      if (uses_its_knots(fitted, term, count)) too_few.insert(smooth.label);
      if (!too_few.contains(smooth.label)) to_check.emplace_back(fitted, term, smooth);
    }
  }
  if (!to_check.empty()) check_residuals(fitted, to_check, data, run, too_few);

  // Some observations are kept spare, or the likelihood could be highest through every row.
  double room = std::min(most_columns, 0.8 * fitted.summary.observations) -
                columns_with(fitted.layout(), [](const Variable& v) { return !v.is_category; });
  DataFacts facts = basis.facts;
  for (const std::string& label : too_few) {
    const std::size_t count = facts.knots.at(label).plain.size();
    const double columns_a_knot =
        columns_with(fitted.layout(), [&](const Variable& v) { return v.label == label; }) /
        static_cast<double>(count - 1);
    const std::size_t more =
        std::min({count - 1, std::min(most_knots, facts.samples.at(label).size()) - count,
                  static_cast<std::size_t>(std::max(room / columns_a_knot, 0.0))});
    if (more < count / 8) continue;
    room -= columns_a_knot * static_cast<double>(more);
    facts.place_knots(label, count + more);
  }
  if (facts.knots == basis.facts.knots) return nullptr;
  return std::make_shared<const Basis>(basis.formula, std::move(facts));
}

}  // namespace suitei::regression::detail
