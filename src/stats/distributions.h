#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/random.h"

/// Student's t with infinite degrees of freedom is the Normal law throughout.
namespace suitei::stats {

/// The t with P(|T| <= t) = level. NaN unless df > 0.
[[nodiscard]] double two_sided_quantile(double level, double df);
[[nodiscard]] double two_sided_p_value(double t, double df);
[[nodiscard]] double f_test_p_value(double f, double numerator_df, double denominator_df);

/// The variance of a standard t law: infinite for df <= 2.
[[nodiscard]] double t_variance(double df);

[[nodiscard]] double log_gamma(double x);
[[nodiscard]] double log_factorial(double k);
/// log(a (a + 1) ... (a + k - 1) / a^k), which keeps its digits as a grows without bound.
[[nodiscard]] double log_rising_ratio(double a, double k);
/// digamma(a + k) - digamma(a), likewise.
[[nodiscard]] double digamma_rise(double a, double k);
/// log(a^a exp(-a) / Gamma(a)), likewise.
[[nodiscard]] double log_gamma_peak(double a);

/// Distribution functions. The gamma law has rate 1.
[[nodiscard]] double gamma_cdf(double shape, double x);
[[nodiscard]] double beta_cdf(double a, double b, double x);
[[nodiscard]] double t_cdf(double t, double df);

/// The log density of log s, where s is half-Cauchy with scale 1.
[[nodiscard]] double log_half_cauchy(double log_scale);
/// The same for a half-t law; the half-Cauchy has one degree of freedom.
[[nodiscard]] double log_half_t(double log_scale, double df);

/// With rate 1.
[[nodiscard]] double draw_gamma(double shape, Random& random);

/// Quantiles of mixtures of t laws that share their degrees of freedom. A prediction needs
/// hundreds of values of the distribution function, so that is tabulated, to about 1e-11.
class MixtureQuantiles {
 public:
  MixtureQuantiles() = default;
  explicit MixtureQuantiles(double df);

  /// The point with `tail` probability below it. `standard` is that point for a single t law.
  [[nodiscard]] double lower(double tail, double standard, std::span<const double> weights,
                             std::span<const double> centres, std::span<const double> scales) const;

 private:
  struct Node {
    double tail;
    double slope;
  };

  /// P(T <= t) and the density.
  [[nodiscard]] std::pair<double, double> evaluate(double t) const;

  std::vector<Node> nodes_;
};

}  // namespace suitei::stats
