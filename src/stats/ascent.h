#pragma once

#include <cstddef>
#include <functional>
#include <vector>

/// Maxima and integrals over a few variables, from the values of a costly function alone. Neither
/// depends on the order of the variables.
namespace suitei::stats {

using Point = std::vector<double>;

struct Surface {
  /// Minus infinity where it is undefined. It is called from several threads at once.
  std::function<double(const Point&)> height;
  /// The cost of one call.
  double operations = 0;

  [[nodiscard]] std::vector<double> heights(const std::vector<Point>& points) const;
};

struct Peak {
  Point point;
  double height = 0;
  /// Minus the second derivative along each axis.
  std::vector<double> curvatures{};
  bool converged = true;
};

/// Climbs until a step promises less than `tolerance`.
[[nodiscard]] Peak ascend(const Surface& surface, Point start, double tolerance);

struct Cubature {
  std::vector<Point> points;
  /// They sum to one.
  std::vector<double> shares;
  double log_integral = 0;
};

/// No more than `most_points` points that stand for the density exp(height) about its peak.
[[nodiscard]] Cubature integrate_about(const Surface& surface, const Peak& peak,
                                       std::size_t most_points);

}  // namespace suitei::stats
