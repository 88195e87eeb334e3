#pragma once

#include "regression/solvers/dense/conjugate.h"

namespace suitei::regression::detail {

/// Automatic relevance determination: each slope gets the prior variance, relative to the noise's,
/// at which the evidence peaks. The intercept is flat.
[[nodiscard]] DensePosterior fit_ard(const NormalEquations& problem, std::size_t response,
                                     const NoisePrior& noise, std::span<const std::string> names);

}  // namespace suitei::regression::detail
