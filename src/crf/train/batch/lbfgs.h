#pragma once

#include "crf/train/objective/shard.h"
#include "crf/train/objective/task.h"

namespace suitei::crf {

/// L-BFGS, and then the sampler for Bayes, wherever the likelihood's sequences lie.
[[nodiscard]] Solution solve_in_batch(Task& task, Likelihood& likelihood, Team& team);

}  // namespace suitei::crf
