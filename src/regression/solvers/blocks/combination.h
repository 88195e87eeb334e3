#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "regression/statistics/normal_equations.h"

namespace suitei::regression::detail {

struct Addend {
  std::uint32_t index;
  DoubleDouble factor;
};
/// Defines one column, or weight, as a sum of multiples of others.
using Combination = std::vector<Addend>;

/// The upper triangle of the cross products of some sums over a problem's terms and responses.
[[nodiscard]] WideMatrix combined_gram(const NormalEquations& problem,
                                       std::span<const Combination> columns);

/// Column `j` of a factored matrix less its projection on the earlier ones, as a sum over them all.
[[nodiscard]] Combination residual_of(const Cholesky& root, std::size_t j);

/// The sparse solver works in doubles, where the difference of two nearly equal columns would be
/// lost. So each column that nearly depends on earlier ones is replaced by its residual, found in
/// double-double. If all have flat priors, that changes neither the fit nor its determinant.
void separate_columns(const NormalEquations& problem, std::span<Combination> columns);

}  // namespace suitei::regression::detail
