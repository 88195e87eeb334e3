#pragma once

#include <cstddef>
#include <vector>

#include "stats/bfgs.h"

namespace suitei::stats {

/// Weighted points that stand for a density: E[f] is about the sum of weights[i] f(points[i]).
struct Cubature {
  std::vector<Point> points;
  std::vector<double> weights;
  /// Of the unnormalised density.
  double log_integral = 0;
};

/// At most `most_points` points about a mode: the trapezoid rule for one variable, and
/// quasi-Monte Carlo importance sampling for several. Neither is random.
[[nodiscard]] Cubature integrate_about(const LogDensity& density, const Mode& mode,
                                       std::size_t most_points);

}  // namespace suitei::stats
