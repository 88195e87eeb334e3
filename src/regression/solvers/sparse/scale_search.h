#pragma once

#include <cstdint>
#include <vector>

#include "regression/priors/noise_prior.h"
#include "regression/solvers/sparse/mixed_equations.h"

namespace suitei::regression::detail {

enum class ScaleRule : std::uint8_t {
  likelihood,  ///< Maximises over the scales and the flat weights.
  restricted,  ///< Maximises over the scales, with the flat weights integrated out.
  mode,        ///< The peak of the posterior of the scales' logarithms.
  integral,    ///< Points that stand for that whole posterior.
};

/// What the costly part of a fit finds. A model file keeps it.
struct Scales {
  struct Part {
    double share = 1;
    /// The priors that give the weights their posterior mean, and their covariance.
    Variances for_means;
    Variances for_spreads;
  };

  std::vector<Part> parts;
  /// The log of the evidence or, for the first two rules, of the likelihood.
  double log_density = 0;
  /// The ratio of signal to noise among the slopes that do not stand out; NaN without slopes.
  double slope_scale = 0;
  bool converged = true;
};

/// Whether so many rows fix the noise whatever the slopes' scale is, which makes a fit cheaper.
[[nodiscard]] bool rows_are_ample(double observations, std::size_t slopes);

/// Fewer slopes than this simply share a scale.
inline constexpr std::size_t least_adaptive_slopes = 3;

/// Throws InputError if the equations are singular to working precision.
[[nodiscard]] Scales settle_scales(const System& system, ScaleRule rule, const NoisePrior& noise);

}  // namespace suitei::regression::detail
