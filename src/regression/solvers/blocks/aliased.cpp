#include "regression/solvers/blocks/aliased.h"

#include <algorithm>
#include <cmath>

#include "suitei/error.h"

namespace suitei::regression::detail {

// With a tiny ridge, the pivot of an aliased column is all ridge, so it doubles with the ridge.
// That needs no threshold on a pivot, whose rounding depends on the sizes of the other columns.
SparseRank::SparseRank(const Equations& equations, const std::vector<bool>& is_taken) {
  constexpr double ridge = 1e-11;
  const Pattern& whole = equations.pattern;
  std::vector<std::uint32_t> columns;
  for (std::uint32_t column = 0; column < whole.size(); ++column) {
    if (column == is_taken.size() || is_taken[column]) columns.push_back(column);
  }
  std::vector<std::uint32_t> places(whole.size(), UINT32_MAX);
  for (std::uint32_t place = 0; place < columns.size(); ++place) places[columns[place]] = place;
  Pattern pattern;
  std::vector<double> values;
  for (const std::uint32_t row : columns) {
    for (std::size_t at = whole.starts[row]; at < whole.starts[row + 1]; ++at) {
      if (places[whole.columns[at]] == UINT32_MAX) continue;
      pattern.columns.push_back(places[whole.columns[at]]);
      values.push_back(equations.high[at]);
    }
    pattern.starts.push_back(values.size());
  }
  const auto taken_before = [&](std::size_t column) {
    return static_cast<std::size_t>(std::ranges::lower_bound(columns, column) - columns.begin());
  };
  const Elimination plan(pattern, taken_before(equations.leading),
                         columns.size() - taken_before(whole.size() - equations.trailing));
  require_memory(2 * plan.bytes(), "finding the rank of the terms",
                 "two factors with many levels each are better absorbed: y ~ x | a + b");
  const auto factor_with = [&](double multiple) {
    std::vector<double> raised = values;
    for (std::size_t place = 0; place + 1 < columns.size(); ++place) {
      // A column of zeros, or of mere rounding, still needs a pivot.
      double& diagonal = raised[pattern.starts[place]];
      diagonal += multiple * ridge * (diagonal > 1e-24 ? diagonal : 1);
    }
    SparseCholesky factor(plan, raised);
    if (factor.is_valid()) return factor;
    throw InputError("the terms are too nearly dependent to be solved for",
                     "leave out terms that repeat others");
  };
  const SparseCholesky once = factor_with(1);
  const SparseCholesky twice = factor_with(2);
  for (std::size_t place = 0; place + 1 < columns.size(); ++place) {
    if (twice.pivot(place) > 1.5 * once.pivot(place))
      aliased.push_back({columns[place], 1e3 * once.pivot(place)});
  }
  rank = columns.size() - 1 - aliased.size();
  residual_squares = std::max(2 * once.residual() - twice.residual(), equations.floor);
}

std::vector<bool> plain_columns(const Equations& equations) {
  std::vector<bool> is_plain(equations.pattern.size() - 1, true);
  for (const std::uint32_t column : equations.slopes) is_plain[column] = false;
  for (const ScaledBlock& block : equations.blocks) {
    for (const std::uint32_t column : block.columns) is_plain[column] = false;
  }
  return is_plain;
}

void apply_weak_prior(const WeakPrior& prior, bool has_intercept, Equations& equations) {
  const SparseRank found(equations, plain_columns(equations));
  equations.flat = found.rank;
  const auto rank = static_cast<double>(found.rank);
  equations.log_plain_prior = (rank - (has_intercept ? 1 : 0)) * prior.log_density();
  const double noise_variance = found.residual_squares / (equations.observations - rank);
  for (const auto& [column, least_precision] : found.aliased) {
    const double precision = std::max(prior.precision(noise_variance), least_precision);
    const std::size_t at = equations.pattern.starts[column];
    const DoubleDouble sum = DoubleDouble(equations.high[at], equations.low[at]) + precision;
    equations.high[at] = sum.high;
    equations.low[at] = sum.low;
    equations.log_plain_prior += std::log(precision) / 2;
  }
}

}  // namespace suitei::regression::detail
