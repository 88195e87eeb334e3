#pragma once

#include <functional>
#include <span>

#include "optimize/lbfgs.h"

namespace suitei::optimize {

/// Overwrites `move` with about -H^-1 `slope`, for the Hessian H at `x`, or returns false. It may
/// differ from call to call. `boldness`, near 1, falls when moves overshoot. A variable
/// whose value and slope are both zero is held there by its l1 penalty. `move` may be `slope`.
using Preconditioner = std::function<bool(std::span<const float> x, std::span<const float> slope,
                                          float boldness, std::span<float> move)>;

/// As minimize(), with `precondition` as the initial inverse Hessian and a short history. It costs
/// several gradients, so this also gives up, and returns false, when progress is slow.
bool minimize_flexibly(const Objective<float>& objective, Coordinates coordinates,
                       const Preconditioner& precondition, std::span<double> x, Team& team,
                       const std::function<bool(const Iterate<float>&)>& proceed);

}  // namespace suitei::optimize
