#pragma once

#include <functional>

#include "crf/train/objective/feature_space.h"
#include "crf/train/objective/monitor.h"
#include "optimize/sampler.h"

namespace suitei::crf {

/// What a trainer is given, beside the sequences.
struct Task {
  const FeatureSpace& space;
  const TrainOptions& options;
  /// To be shown each iteration, until it has a stop reason. It may have one from the start.
  Monitor monitor;
  /// A weight for each feature. The trainer may use them up.
  std::vector<double> start;
  /// Set if nobody else needs the corpus's tokens, for a trainer that has its own form of them.
  std::function<void()> free_tokens = {};
};

/// What it finds. The fields mean what they do in TrainResult.
struct Solution {
  std::vector<double> weights;
  StopReason stop_reason = StopReason::max_iterations;
  double objective = 0;
  int iterations = 0;
  double serial_share = 0;
  /// Of the variables, for Bayes.
  std::optional<optimize::Sample> sample = {};
};

using Solve = Solution(Task& task, const CorpusData& corpus);

}  // namespace suitei::crf
