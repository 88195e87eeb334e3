#pragma once

#include <functional>
#include <span>

#include "crf/corpus/corpus_data.h"
#include "crf/model/feature_rows.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// Called after each epoch with the weights that stopping then would give. It fills in the norms,
/// counts, time and dev scores itself. Returns false to stop.
using EpochObserver = std::function<bool(Progress, std::span<const double> weights)>;

struct OnlineResult {
  StopReason stop_reason;
  double objective;
  int epochs;
};

/// Runs SGD, the averaged perceptron, passive-aggressive or AROW, from `weights` and into them.
/// Throws InvalidArgument for an option of theirs that is out of range.
[[nodiscard]] OnlineResult train_online(const CorpusData& corpus, const FeatureRows& rows,
                                        const TrainOptions& options, std::span<double> weights,
                                        const EpochObserver& on_epoch);

}  // namespace suitei::crf
