#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regression/numerics.h"
#include "stats/quadrature.h"

namespace suitei::regression::detail {

/// The spike-and-slab prior of q slopes, or of a factor's q levels, in units of the noise:
///
///   w ~ (1 - pi) N(0, s^2 / q) + pi N(0, t^2)
///
/// The spike's scale s is common to all. Each weight has its own half-Cauchy t, so that a few large
/// weights neither are shrunk with the rest nor inflate s. pi is one of 0, 1/2, 1/4, ..., 1/2q.
///
/// It is fitted as in expectation propagation (Minka, 2001). A weight's cavity is the Normal
/// likelihood that the rows and the other weights' priors give it. Taking the cavities as
/// independent, pi and every t are summed out exactly, and each weight gets the zero-mean Normal
/// prior that gives it the same posterior moments. The caller solves with those, and updates again.
class SlopePrior {
 public:
  /// `observations` is the number that bear on each weight.
  SlopePrior(std::size_t count, double observations);

  /// A weight's posterior under a zero-mean Normal prior.
  struct Marginal {
    double mean;
    double variance;
    double prior_variance;
  };

  /// Finds the cavities, and returns the largest change in their z-scores.
  double update_cavities(std::span<const Marginal> marginals);

  /// The Normal priors that stand in for this one.
  struct Match {
    /// The prior variances that give each weight its posterior mean, and its posterior variance.
    std::vector<double> for_means;
    std::vector<double> for_spreads;
    /// The cavities' log evidence under this prior, less that under `for_means`.
    double correction = 0;
  };

  /// At a known log s. Before the first update, every weight is in the spike.
  [[nodiscard]] Match match(double log_scale) const;
  /// Averaged over the result of scale_posterior().
  [[nodiscard]] Match match(const Quadrature& log_scales) const;

  /// The posterior of log s, for a half-Cauchy s.
  [[nodiscard]] Quadrature scale_posterior() const;

  /// Whether this prior, at `log_scale` or below, gives the cavities more evidence than the spike
  /// alone does at `log_scale`.
  [[nodiscard]] bool beats_normal(double log_scale) const;

 private:
  struct Cavity {
    double mean;
    double variance;

    /// Under the prior N(0, prior_variance), less a constant.
    [[nodiscard]] double log_evidence(double prior_variance) const;
  };

  /// With prior variance d and cavity N(m, v), the posterior mean is (1 - k) m, where k is the
  /// shrinkage factor v / (v + d). These are posterior expectations over d.
  struct Shrinkage {
    /// Kept apart from k, since either may be too small to find by subtraction.
    double one_minus_k = 0;
    double k = 0;
    double k_squared = 0;

    void add(double probability, const Shrinkage& other);
    void add(double probability, const Cavity& cavity, double prior_variance);
  };

  /// What the cavities say at one s.
  struct Evidence {
    /// Each weight's evidence in the spike and in the slab, divided by the larger of the two.
    std::vector<double> spike;
    std::vector<double> slab;
    /// The posterior probability of each of `slab_rates_`.
    std::vector<double> rates;
    double log_total = 0;
  };

  void integrate_slabs();
  [[nodiscard]] double spike_variance(double log_scale) const;
  [[nodiscard]] Evidence evidence(double log_scale) const;

  double observations_;
  int updates_ = 0;
  std::vector<Cavity> cavities_;
  /// The values of pi, which are equally likely.
  std::vector<double> slab_rates_{0};
  /// Of each weight, given that it is in the slab.
  std::vector<double> slab_log_evidences_;
  std::vector<Shrinkage> slab_shrinkages_;
};

}  // namespace suitei::regression::detail
