#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "regression/priors/weak_prior.h"
#include "regression/solvers/blocks/equations.h"

namespace suitei::regression::detail {

/// Least squares on some columns of sparse equations, for their rank.
struct SparseRank {
  /// `is_taken` has an entry for each column but the response.
  SparseRank(const Equations& equations, const std::vector<bool>& is_taken);

  /// A column that is a combination of those that are eliminated before it.
  struct Aliased {
    std::uint32_t column;
    /// A prior precision that is safely above the rounding of its pivot.
    double least_precision;
  };

  std::vector<Aliased> aliased;
  std::size_t rank = 0;
  double residual_squares = 0;
};

/// Which columns have no prior with a scale to learn.
[[nodiscard]] std::vector<bool> plain_columns(const Equations& equations);

/// Gives the plain columns, which are standardised, the weak prior. Each aliased one gets its
/// precision on the diagonal, and the others are counted as flat.
void apply_weak_prior(const WeakPrior& prior, bool has_intercept, Equations& equations);

}  // namespace suitei::regression::detail
