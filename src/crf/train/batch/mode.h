#pragma once

#include <vector>

#include "crf/train/objective/shard.h"
#include "crf/train/objective/task.h"

namespace suitei::crf {

/// Finds the ML or MAP variables by L-BFGS, from `x` and into it. It works in float32, and goes on
/// in float64 where that is not enough. `options` must have passed resolve_options(). The result
/// has no weights.
Solution find_mode(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
                   Team& team, Monitor& monitor, std::vector<double>& x);

/// find_mode(), and then the sampler for Bayes, wherever the likelihood's sequences lie.
[[nodiscard]] Solution solve_in_batch(Task& task, Likelihood& likelihood, Team& team);

}  // namespace suitei::crf
