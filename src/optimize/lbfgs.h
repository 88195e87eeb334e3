#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <span>

#include "base/memory.h"
#include "base/team.h"

namespace suitei::optimize {

/// Returns a smooth function's value at `x`, which is never negative, and overwrites `gradient`.
template <class Real>
using Objective = std::function<double(std::span<const Real> x, std::span<Real> gradient)>;

/// What is known of one variable x: it adds l1 |x| + l2 x^2 to the objective, and a typical step
/// in it is proportional to `scale`, so the initial inverse Hessian is diag(scale^2).
struct Coordinate {
  double l1 = 0;
  double l2 = 0;
  double scale = 1;
};

using Coordinates = AlignedVector<Coordinate>;

template <class Real>
struct Iterate {
  /// 0 for the starting point.
  int number = 0;
  /// With the penalty.
  double value = 0;
  /// sum g^2 / (4 l2). For a convex objective, `value` is at most this far above the minimum.
  double gap_bound = 0;
  int evaluations = 0;
  double step = 0;
  std::span<const Real> x;
  /// With the l2 term and without the l1 term.
  std::span<const Real> gradient;
  /// The distance to the minimum, if the method can judge it sooner than the values show it.
  double gap_estimate = HUGE_VAL;
};

/// Minimises `objective` plus the penalty by L-BFGS, in its orthant-wise form (OWL-QN) if any l1
/// is positive, from `x` and into it. Runs until `proceed` returns false, and then returns true;
/// returns false if no step lowers the value. The result depends on the team's size, not on timing.
template <class Real>
bool minimize(const Objective<Real>& objective, Coordinates coordinates, std::span<double> x,
              int memories, Team& team, const std::function<bool(const Iterate<Real>&)>& proceed);

/// Replaces a vector q by about -H^-1 q, for the Hessian H at `x`, or returns false. It may differ
/// from call to call. It should scale its own step sizes by `step_multiplier`, which falls when
/// steps overshoot. A variable that is zero in both `x` and q is held there by its l1 penalty.
using Preconditioner =
    std::function<bool(std::span<const float> x, float step_multiplier, std::span<float> q)>;

/// Variable j adds l1[j] |x| + l2[j] x^2 to the objective. `l1` is empty without that penalty.
struct Penalties {
  std::span<const float> l1, l2;
};

/// As minimize(), with `precondition` as the initial inverse Hessian and a history of two steps. An
/// iteration costs several gradients, so this also gives up, and returns false, if progress is
/// slow.
bool minimize_preconditioned(const Objective<float>& objective, Penalties penalties,
                             const Preconditioner& precondition, AlignedVector<float>& x,
                             Team& team, const std::function<bool(const Iterate<float>&)>& proceed);

/// How far the last of a falling series of objective values is above its limit, supposing linear
/// convergence. If one window of iterations gains r times what the window before did, the rest
/// sums to r / (1 - r) times its gain; r is taken to be at least `least_ratio`. Infinite while the
/// series is too short to tell.
[[nodiscard]] double estimate_gap(std::span<const double> values, std::size_t least_window = 5,
                                  double least_ratio = 0.3);

}  // namespace suitei::optimize
