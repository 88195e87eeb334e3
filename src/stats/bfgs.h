#pragma once

#include <functional>
#include <vector>

namespace suitei::stats {

using Point = std::vector<double>;

/// An unnormalised log density of a few variables, which is costly and has no derivatives.
struct LogDensity {
  /// Minus infinity where it is undefined. It is called from several threads at once.
  std::function<double(const Point&)> at;
  /// The cost of one call, which decides whether threads pay.
  double operations = 0;

  [[nodiscard]] std::vector<double> at_each(const std::vector<Point>& points) const;
};

struct Mode {
  Point point;
  double value = 0;
  /// Minus the second derivative along each axis.
  std::vector<double> curvatures{};
  bool converged = true;
};

/// A local maximum, by BFGS on central differences (Nocedal and Wright, "Numerical Optimization",
/// chapter 6). It stops once the quadratic model predicts a gain below `tolerance`.
[[nodiscard]] Mode find_mode(const LogDensity& density, Point start, double tolerance);

}  // namespace suitei::stats
