#pragma once

#include <functional>
#include <vector>

/// Integrals and maxima over one variable, the logarithm of a scale.
namespace suitei::stats {

using Curve = std::function<double(double)>;

struct Quadrature {
  std::vector<double> points;
  /// They sum to one.
  std::vector<double> shares;
  double log_integral = 0;
};

/// Points that stand for the density exp(log_density) to `tolerance`, however narrow it is.
/// The trapezoid rule converges geometrically on a smooth density, so a few dozen are enough.
[[nodiscard]] Quadrature integrate(const Curve& log_density, double from, double to,
                                   double tolerance = 1e-9);

/// The highest of all the peaks that a scan finds.
[[nodiscard]] double maximize(const Curve& curve, double from, double to);

/// Every point where `curve` falls through zero.
[[nodiscard]] std::vector<double> falling_roots(const Curve& curve, double from, double to);

}  // namespace suitei::stats
