#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "optimize/lbfgs.h"

namespace suitei::optimize {

/// How well a Markov chain explored one quantity (Gelman et al. 2013, sections 11.4 and 11.5).
struct Mixing {
  /// Compares the chain's two halves: near 1 if they agree.
  double r_hat = 1;
  /// The number of independent draws that would give as precise a mean.
  double effective_size = 0;
};

/// A trace too short to tell has an `r_hat` of 1 and the effective size 1.
[[nodiscard]] Mixing measure_mixing(std::span<const double> trace);

struct SamplerPlan {
  /// The first sixth adapts, and draws are spread evenly over the rest. At least 2 * draws.
  int steps = 0;
  int draws = 0;
  std::uint64_t seed = 0;
};

struct SamplerState {
  /// From 1.
  int step = 0;
  /// Without the prior.
  double value = 0;
  double step_size = 0;
};

struct Sample {
  /// Fewer than planned if the run was stopped. With none, the arrays are empty.
  std::size_t draw_count = 0;
  /// Variable i of draw d is at i * planned draws + d.
  AlignedVector<float> draws;
  /// Over every step after adaptation, so more precise than the mean of the draws.
  std::vector<double> mean;

  int steps = 0;
  double step_size = 0;
  /// After adaptation.
  int divergences = 0;
  /// The worse of the objective's and of what nine in ten variables reach.
  Mixing mixing;
};

/// Draws from the density proportional to exp(-objective - sum l2 x^2), starting at its mode.
/// Each `scale` is a first guess at 1 / sqrt(second derivative); `l1` is ignored. Stops early if
/// `proceed` returns false. The result depends on the seed and the team's size, not on timing.
[[nodiscard]] Sample sample(const Objective<float>& objective, const Coordinates& coordinates,
                            std::span<const double> mode, const SamplerPlan& plan, Team& team,
                            const std::function<bool(const SamplerState&)>& proceed);

}  // namespace suitei::optimize
