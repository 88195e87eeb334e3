#pragma once

#include "crf/train/objective/shard.h"
#include "crf/train/objective/task.h"

namespace suitei::crf {

/// The options and features that are chosen from a census, wherever the sequences themselves lie.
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
  /// Whether c2 was left to the library.
  [[nodiscard]] bool has_default_prior() const { return has_default_prior_; }
  /// Those of the checkpoint or the warm start, or zeros.
  [[nodiscard]] std::vector<double> starting_weights() const;
  /// Reports iteration 0.
  [[nodiscard]] Task start() const {
    return {space_,
            options_,
            {vocabulary(), space_.rows(), options_, stopwatch_, checkpoint_},
            starting_weights()};
  }
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }

 private:
  Stopwatch stopwatch_;
  TrainOptions options_;
  bool has_default_prior_;
  const Vocabulary& given_;
  std::optional<Vocabulary> extended_;
  std::optional<Corpus> dev_;
  FeatureSpace space_;
  Checkpoint checkpoint_;
};

/// train() in less memory. The corpus is replaced by its prepared form, and unless `keeps_tokens`
/// it may be left with only its vocabulary.
[[nodiscard]] TrainResult train_in_place(Corpus& corpus, const TrainOptions& options,
                                         bool keeps_tokens);

/// Adds the warnings for a fit by likelihood that did not reach a maximum.
void warn_of_stop(TrainResult& result, bool is_separable = false);

/// Builds the model, and adds the warnings.
[[nodiscard]] TrainResult build_result(const Fit& fit, const Monitor& monitor, Solution found);

}  // namespace suitei::crf
