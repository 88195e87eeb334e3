#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/stopwatch.h"
#include "base/team.h"
#include "crf/model/model_data.h"
#include "crf/train/objective/census.h"
#include "crf/train/objective/feature_space.h"
#include "crf/train/objective/monitor.h"
#include "crf/train/objective/shard.h"

namespace suitei::crf {

/// One training run, from a census to a model, wherever the sequences themselves lie.
class Fit {
 public:
  /// `vocabulary` must outlive the fit. Throws as train() does.
  Fit(const Vocabulary& vocabulary, Census census, const TrainOptions& options);
  Fit(const Fit&) = delete;
  Fit& operator=(const Fit&) = delete;

  /// The given one, extended by a warm start's labels and attributes.
  [[nodiscard]] const Vocabulary& vocabulary() const { return extended_ ? *extended_ : given_; }
  [[nodiscard]] const FeatureSpace& space() const { return space_; }
  [[nodiscard]] const TrainOptions& options() const { return options_; }
  /// Those of the checkpoint or the warm start, or zeros.
  [[nodiscard]] std::vector<double> starting_weights() const;

  /// L-BFGS, and then the sampler for Bayes. The likelihood is dropped before the model is made,
  /// to keep the peak of memory down.
  [[nodiscard]] TrainResult run_batch(std::unique_ptr<Likelihood> likelihood, Team& team) const;

  /// The trainers that update after each sequence.
  [[nodiscard]] TrainResult run_online(const CorpusData& corpus) const;

 private:
  [[nodiscard]] TrainResult finish(ModelData model, StopReason reason, double objective,
                                   int iterations) const;
  void add_warnings(TrainResult& result) const;

  Stopwatch stopwatch_;
  TrainOptions options_;
  const Vocabulary& given_;
  std::optional<Vocabulary> extended_;
  FeatureSpace space_;
};

/// `threads`, or fewer if the corpus is too small to keep them busy.
[[nodiscard]] int useful_threads(int threads, const CorpusData& corpus);

}  // namespace suitei::crf
