#pragma once

#include <functional>
#include <vector>

/// Integrals, maxima and roots over one variable, the logarithm of a scale. Each starts from a
/// scan of the whole range, so that it misses no peak.
namespace suitei::stats {

using Curve = std::function<double(double)>;

/// Weighted points that stand for a density: E[f] is about the sum of shares[i] f(points[i]).
struct Quadrature {
  std::vector<double> points;
  std::vector<double> shares;
  /// Of the unnormalised density.
  double log_integral = 0;
};

/// The trapezoid rule for exp(log_density), with the step halved until the log of the integral
/// moves by less than `tolerance`. It converges geometrically, so a few dozen points are enough.
[[nodiscard]] Quadrature integrate(const Curve& log_density, double from, double to,
                                   double tolerance = 1e-9);

/// The global maximum: the scan's highest peaks are refined by golden-section search.
[[nodiscard]] double maximize(const Curve& curve, double from, double to);

/// Every point where `curve` goes from positive to negative, refined by TOMS algorithm 748.
[[nodiscard]] std::vector<double> falling_roots(const Curve& curve, double from, double to);

/// Replaces each v by exp(v) / Z, where Z is the sum of the exp(v), and returns log Z.
double softmax(std::vector<double>& values);

}  // namespace suitei::stats
