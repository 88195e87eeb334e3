#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "suitei/crf/corpus.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// One choice of penalties, scored on the held-out tokens of all folds together.
struct Trial {
  double c1 = 0;
  double c2 = 0;
  double log_loss = 0;
  double token_accuracy = 0;
  /// None unless the labels mark entities.
  std::optional<double> entity_f1 = {};
  /// Of L-BFGS, over all folds.
  int iterations = 0;
  double seconds = 0;
};

struct TuneOptions {
  /// Everything but c1 and c2, which are ignored. Trials are MAP fits by L-BFGS; `estimate` may be
  /// `bayes`, which keeps c1 at 0 and samples in the last fit. Trials are scored on `train.dev`,
  /// or without it by cross-validation. `train.on_progress` is called during every fit, with the
  /// stage "tune" in trials; returning false there keeps the best trial's weights.
  TrainOptions train;
  /// For accuracy and entity F1, trials within half a standard error of the highest count as
  /// equal, and log loss decides among them.
  Metric metric = Metric::log_loss;
  std::vector<double> c1;
  std::vector<double> c2;
  int folds = 5;
  bool refit_with_dev = true;

  /// Called on the calling thread after each trial. May throw.
  std::function<void(const Trial&)> on_trial;

  [[nodiscard]] Options list() {
    return {
        {"metric", &metric, "What to tune for"},
        {"c1", &c1, "Values to try, such as 0,0.1 (default: search)", at_least(0)},
        {"c2", &c2, "Values to try, such as 0.1,0.3,1 (default: search)", at_least(0)},
        {"folds", &folds, "For cross-validation, which is used without a dev set"},
        {"refit_with_dev", &refit_with_dev, "Whether the last fit learns from the dev set too"},
    };
  }
};

struct TuneResult {
  /// The last fit, with the best trial's penalties.
  TrainResult fit;
  Trial best;
  /// In the order they were tried.
  std::vector<Trial> trials;
  /// For Metric::entity_f1, the TaggerOptions::recall_bias that did best with the best trial's
  /// penalties. The model keeps it.
  double recall_bias = 0;
};

/// Chooses c1 and c2 on held-out data, starting each trial from the weights of an earlier one, and
/// then fits all the data with them. Repeated sequences share a fold. Throws as train() does, and
/// InvalidArgument if there are fewer distinct sequences than folds, or for `entity_f1` if the
/// labels mark no entities.
[[nodiscard]] TuneResult tune(const Corpus& corpus, const TuneOptions& options = {});

}  // namespace suitei::crf
