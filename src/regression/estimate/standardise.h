#pragma once

#include <span>

#include "regression/estimate/problem.h"

namespace suitei::regression::detail {

/// The R for which the default prior is R w ~ N(0, s^2 v): each of the q slopes, times its column's
/// standard deviation, has variance s^2 v / q. A column that is constant gets a zero row.
///
/// Powers and products are standardised as if their factors had been centred first, where the model
/// also has the lower terms that this brings in. Otherwise the prior would depend on the origin of
/// x in `poly(x, 3)` or `x * z`.
[[nodiscard]] Cholesky standardising_root(const Problem& problem,
                                          std::span<const Monomial> monomials);

}  // namespace suitei::regression::detail
