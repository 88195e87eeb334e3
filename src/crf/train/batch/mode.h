#pragma once

#include <span>
#include <vector>

#include "base/team.h"
#include "crf/train/objective/feature_space.h"
#include "crf/train/objective/monitor.h"
#include "crf/train/objective/shard.h"
#include "optimize/lbfgs.h"

namespace suitei::crf {

/// Each variable's share of the penalty, and its scale for the optimiser.
[[nodiscard]] optimize::Coordinates make_coordinates(const FeatureSpace& space, double c1,
                                                     double c2);

/// c1 sum |w| + c2 sum w^2.
[[nodiscard]] double penalty(std::span<const double> weights, double c1, double c2);

struct Mode {
  StopReason stop_reason = StopReason::converged;
  int iterations = 0;
  /// In the precision that the search ended in.
  double objective = 0;
  /// The share of the iterations' time outside the team's parallel phases.
  double serial_share = 0;
};

/// Finds the ML or MAP variables by L-BFGS, from `x` and into it. It works in float32, and goes on
/// in float64 where that is not enough. `options` must have passed resolve_options().
Mode find_mode(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
               Team& team, Monitor& monitor, std::span<double> x);

}  // namespace suitei::crf
