#pragma once

#include <cstddef>
#include <vector>

#include "regression/numerics.h"
#include "suitei/regression/summary.h"

namespace suitei::regression::detail {

/// An estimated linear function of the weights, whose error is `loadings` . u.
struct Estimated {
  double value = 0;
  std::vector<double> loadings;
};

/// The covariance of that u, and the degrees of freedom of tests.
struct ErrorLaw {
  /// Times the identity, unless there is a `meat`.
  double variance = 1;
  const Matrix* meat = nullptr;
  double df = 0;

  /// NaN if it is negative, as it can be with two clusterings.
  [[nodiscard]] double standard_error(const Estimated& function) const;
};

/// The F test that `functions` from `given` on are all zero, in the model where the earlier ones
/// are. Orthogonalising the loadings, not inverting their covariance, keeps the digits of
/// ill-conditioned terms. A function that follows from earlier ones adds no degree of freedom.
[[nodiscard]] TermTest wald_test(std::vector<Estimated> functions, std::size_t given,
                                 const ErrorLaw& law);

}  // namespace suitei::regression::detail
