#pragma once

#include <functional>

#include "crf/train/objective/shard.h"

namespace suitei::crf {

inline constexpr int stochastic_passes = 10;

/// Moves `x` from 0 towards the mode by passes of stochastic descent, each of which costs about one
/// gradient and saves L-BFGS several. After each, `proceed` gets the losses met plus the penalty,
/// and the variables. Returns false, and leaves `x`, if descent is not possible or does not help.
bool start_stochastically(const FeatureSpace& space, Likelihood& likelihood,
                          const TrainOptions& options, Team& team, std::span<double> x,
                          const std::function<bool(double, std::span<const float>)>& proceed);

}  // namespace suitei::crf
