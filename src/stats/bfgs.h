#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace suitei::stats {

using Point = std::vector<double>;

/// A function's value at some fixed point, with its coordinate on `axis` replaced.
using AlongAxes = std::function<double(std::size_t axis, double coordinate)>;

/// An unnormalised log density of a few variables, which is costly and has no derivatives.
struct LogDensity {
  /// Minus infinity where it is undefined. It is called from several threads at once.
  std::function<double(const Point&)> at;
  /// The cost of one call, which decides whether threads pay.
  double operations = 0;

  /// If set, a cheaper way than `at` to evaluate along the axes through a point.
  std::function<AlongAxes(const Point&)> shortcut{};

  /// Of central differences. It must be longer if `at` is itself the result of a search.
  double difference_step = 1e-3;

  [[nodiscard]] AlongAxes through(const Point& point) const;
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
///
/// With `reuses_curvatures`, short steps keep the curvatures from before them, which halves their
/// evaluations. That needs a density that is good to about nine decimals.
[[nodiscard]] Mode find_mode(const LogDensity& density, Point start, double tolerance,
                             bool reuses_curvatures = false);

}  // namespace suitei::stats
