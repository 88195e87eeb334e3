#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "crf/entities/nested_spans.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// What a TrainingJob adds to the fit of one chain, if the labels mark entities: a model of nested
/// spans and, with the built-in features, priors on line breaks and lists, and the calibration.
class EntityTraining {
 public:
  /// All the annotated text, before any of it joins the corpus.
  void survey(std::span<const Document> documents);
  /// A batch that is about to join it.
  void note(const SequenceBatch& batch, const Corpus& corpus);
  /// Once it has all the data.
  void complete(Corpus& corpus) const;

  /// Whether finish() needs more of the corpus than its vocabulary.
  [[nodiscard]] bool reads_tokens(const Corpus& corpus) const;

  /// `prepared` is that corpus after PreparedCorpus, and `fit` came of it with these options.
  void finish(const Corpus& prepared, const TrainOptions& options, bool calibrate,
              TrainResult& fit) const;

 private:
  [[nodiscard]] Model nested_fit(const CorpusData& prepared, TrainOptions options,
                                 bool calibrate) const;

  std::size_t text_bytes_ = 0;
  std::optional<NestedSpans> nested_;
  /// See CorpusData::documents.
  std::vector<std::uint32_t> documents_;
};

}  // namespace suitei::crf
