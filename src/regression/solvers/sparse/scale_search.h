#pragma once

#include <cstdint>
#include <vector>

#include "regression/priors/noise_prior.h"
#include "regression/solvers/sparse/mixed_equations.h"

namespace suitei::regression::detail {

enum class ScaleRule : std::uint8_t {
  likelihood,  ///< ML: maximises over the scales and the flat weights.
  restricted,  ///< REML: maximises over the scales, with the flat weights integrated out.
  mode,        ///< MAP: the mode of the posterior of the scales' logarithms.
  integral,    ///< Bayes: weighted points that stand for that whole posterior.
};

/// The result of the search. A model file keeps it, so that opening needs no search.
struct Scales {
  /// One point of the search: a Normal prior for the weights, and its posterior probability.
  struct Part {
    double share = 1;
    /// The priors that give the weights their posterior mean, and their covariance. They differ
    /// only where they stand in for a SlopePrior.
    Variances for_means;
    Variances for_spreads;
  };

  std::vector<Part> parts;
  /// The log of the evidence or, for the first two rules, of the likelihood.
  double log_density = 0;
  /// The scale s of the slopes' SlopePrior; NaN without slopes.
  double slope_scale = 0;
  bool converged = true;
};

/// Whether the rows determine the noise whatever the slopes' scale is, so that SlopePrior can sum
/// that scale out with no more factorisations.
[[nodiscard]] bool rows_are_ample(double observations, std::size_t slopes);

/// Fewer slopes than this simply share a scale.
inline constexpr std::size_t least_adaptive_slopes = 3;

/// The blocks' covariances at a point of the search, and that point's log prior density.
struct BlockScales {
  Variances variances;
  double log_prior = 0;
};
[[nodiscard]] BlockScales block_scales(const Equations& equations, const double* variables,
                                       bool has_prior);
/// The point that has these variances, and no correlation.
[[nodiscard]] std::vector<double> block_variables(const Equations& equations,
                                                  const Variances& variances, bool has_prior);

/// Throws InputError if the equations are singular to working precision.
[[nodiscard]] Scales settle_scales(const System& system, ScaleRule rule, const NoisePrior& noise);

}  // namespace suitei::regression::detail
