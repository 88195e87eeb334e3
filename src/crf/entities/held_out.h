#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "crf/model/model_data.h"
#include "crf/tag/prediction_state.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// For a further, silent fit with the penalties that came of `options`.
[[nodiscard]] TrainOptions options_like(const TrainResult& fit, TrainOptions options);

/// Models like one that was fitted to a corpus, each of which has not seen a third of it.
///
/// A third is a run of the corpus, which keeps an article or an author together as new text would
/// be; repeats of a sequence go with its first. One third is enough if it holds many entities.
class HeldOutFits {
 public:
  /// `prepared` must outlive this.
  HeldOutFits(const CorpusData& prepared, const TrainResult& fit, const TrainOptions& options);

  /// Changes each model as the whole one was changed.
  void change_weights(std::span<const WeightChange> changes);

  /// A held-out sequence whose labels are all known. Types and states are numbered as in the
  /// corpus.
  struct Case {
    Prediction::State& state;
    std::size_t position;
    const EncodedTokens& shard;
    Range tokens;
    std::vector<EntitySpan> gold;
  };
  void for_each_case(const std::function<void(const Case&)>& visit) const;

 private:
  const CorpusData& corpus_;
  /// By sequence.
  std::vector<std::uint8_t> folds_;
  /// By fold, if it was fitted.
  std::vector<std::optional<Model>> models_;
};

/// The changes that add `offset` to the score of every entity.
[[nodiscard]] std::vector<WeightChange> entity_offsets(const Model& model, double offset);

/// The entities of a sequence; none unless each token has one label, and may have any.
[[nodiscard]] std::optional<std::vector<EntitySpan>> gold_entities(const EncodedTokens& shard,
                                                                   std::size_t sequence,
                                                                   const EntityScheme& scheme);

}  // namespace suitei::crf
