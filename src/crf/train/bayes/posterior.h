#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "crf/model/model_data.h"
#include "crf/train/objective/feature_space.h"
#include "crf/train/objective/monitor.h"
#include "crf/train/objective/shard.h"
#include "optimize/sampler.h"

namespace suitei::crf {

/// Samples the variables from `mode` on, until the monitor asks to stop. Returns nothing if that
/// leaves fewer than two draws, or if there is no variable.
[[nodiscard]] std::optional<optimize::Sample> sample_posterior(const FeatureSpace& space,
                                                               Likelihood& likelihood,
                                                               const TrainOptions& options,
                                                               Team& team, Monitor& monitor,
                                                               std::span<const double> mode);

/// The posterior mean and the draws, by feature. Uses up `sample.draws`.
[[nodiscard]] ModelData posterior_model(const Vocabulary& vocabulary, const FeatureSpace& space,
                                        const TrainOptions& options, optimize::Sample& sample);

/// Sets the diagnostics, and adds a warning if they are poor.
void report_mixing(const optimize::Sample& sample, TrainResult& result);

}  // namespace suitei::crf
