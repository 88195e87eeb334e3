#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/stopwatch.h"
#include "crf/corpus/corpus_data.h"
#include "crf/model/feature_rows.h"
#include "crf/train/objective/checkpoint.h"

namespace suitei::crf {

/// What happens between iterations, whatever the trainer: progress, the dev set and checkpoints.
class Monitor {
 public:
  /// Reports iteration 0. All the arguments must outlive the monitor.
  Monitor(const Vocabulary& vocabulary, const FeatureRows& rows, const TrainOptions& options,
          const Stopwatch& stopwatch, Checkpoint checkpoint = {});

  /// Whether anyone reads the norms and counts in Progress, which take a pass to compute.
  [[nodiscard]] bool wants_norms() const { return static_cast<bool>(options_.on_progress); }

  /// Fills in the feature count, time and dev scores. `weights` is called only if they are
  /// needed, and may be empty if there are none to score. Returns false to stop.
  bool observe(Progress progress, const std::function<std::vector<double>()>& weights);

  /// Set once the monitor has asked to stop.
  [[nodiscard]] std::optional<StopReason> stop_reason() const { return stop_reason_; }

  /// With patience: the weights that scored best on the dev set. Otherwise empty.
  [[nodiscard]] const std::vector<double>& best_weights() const { return best_weights_; }

 private:
  void judge(const Progress& progress, std::vector<double> weights);

  const Vocabulary& vocabulary_;
  FeatureRows rows_;
  const TrainOptions& options_;
  const Stopwatch& stopwatch_;
  Checkpoint checkpoint_;
  Stopwatch since_checkpoint_;
  std::optional<StopReason> stop_reason_;
  std::vector<double> best_weights_;
  double best_score_ = 0;
  int best_iteration_ = 0;
};

}  // namespace suitei::crf
