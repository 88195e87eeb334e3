#pragma once

#include <cstddef>
#include <vector>

#include "stats/quadrature.h"

namespace suitei::regression::detail {

/// The density of log s, when s is half-Cauchy with scale 1.
[[nodiscard]] double log_half_cauchy(double log_scale);

/// What the rows and the other weights' priors say about a slope: a Normal likelihood, in units
/// of the noise. Expectation propagation calls it the cavity.
struct Cavity {
  double estimate;
  double variance;
};

/// The prior of q slopes or levels. Most share the variance s^2 / q. An unknown few stand out, each
/// with a heavy-tailed prior of its own, so that neither kind is dragged to the size of the other.
///
/// Taking the cavities as independent, all that is summed out exactly, and each slope is left with
/// the Normal prior that gives the same answer.
class SlopePrior {
 public:
  SlopePrior(std::vector<Cavity> cavities, double observations);

  struct Match {
    /// The prior variances that give each slope its posterior mean, and its posterior variance.
    std::vector<double> for_means;
    std::vector<double> for_spreads;
    /// The log evidence, less that under `for_means`.
    double correction = 0;
  };

  /// For values of log s, weighted by their posterior, with the log of their evidence.
  [[nodiscard]] Match match(const stats::Quadrature& log_scales) const;

  /// One value, taken as known; or all of them, under a half-Cauchy prior.
  [[nodiscard]] stats::Quadrature given(double log_scale) const;
  [[nodiscard]] stats::Quadrature integrated() const;

  /// Whether this prior, at some smaller scale, explains the cavities better than a Normal one.
  [[nodiscard]] bool beats_normal(double log_scale) const;

 private:
  /// Posterior moments of the share of the estimate that is kept, and that is lost.
  struct Shrinkage {
    double kept = 0;
    double lost = 0;
    double lost_squared = 0;

    void add(double weight, const Shrinkage& other);
  };

  struct Odds {
    /// Each slope's likelihood if it is common and if it stands out, over the larger of the two.
    std::vector<double> common;
    std::vector<double> outstanding;
    /// The posterior of `rates_`.
    std::vector<double> shares;
    double log_evidence = 0;
  };

  [[nodiscard]] static Shrinkage shrinkage(const Cavity& cavity, double variance);
  [[nodiscard]] double common_variance(double log_scale) const;
  [[nodiscard]] Odds odds(double log_scale) const;

  std::vector<Cavity> cavities_;
  /// The possible shares of slopes that stand out, and their prior.
  std::vector<double> rates_;
  std::vector<double> rate_priors_;
  /// For each slope, if it stands out.
  std::vector<double> log_likelihoods_;
  std::vector<Shrinkage> shrinkages_;
};

}  // namespace suitei::regression::detail
