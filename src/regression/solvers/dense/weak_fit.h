#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regression/solvers/dense/conjugate.h"

namespace suitei::regression::detail {

/// The posterior of each response under the WeakPrior, when every term is plain. `scales` are the
/// plain_scales(). Its mean is that of least squares.
[[nodiscard]] std::vector<DensePosterior> fit_weak(const LeastSquares& fit,
                                                   std::span<const DoubleDouble> scales,
                                                   const NoisePrior& noise);

/// Whether some term is left to that prior: it depends on earlier ones, and is no constant number.
[[nodiscard]] bool has_aliased_terms(const LeastSquares& fit, std::span<const DoubleDouble> scales);

}  // namespace suitei::regression::detail
