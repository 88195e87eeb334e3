#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "suitei/crf/reader.h"
#include "suitei/crf/tagger.h"

namespace suitei::cli {

/// What `crf tag` prints besides the labels.
struct TagDetails {
  int nbest = 0;
  int samples = 0;
  bool confidence = false;
  bool uncertainty = false;
  bool marginals = false;
  bool explain = false;
};

/// What is the same for all of the input.
struct TagContext {
  const crf::Model& model;
  const TagDetails& details;
  crf::Format format;
  /// Where CoNLL-U holds the labels, if the model or the user says.
  std::optional<crf::LabelField> label_field;
};

/// A sequence of a batch, or a piece of a document.
struct TaggedSequence {
  const crf::Sequence& sequence;
  crf::Prediction& prediction;
  /// For this sequence's samples.
  std::uint64_t seed;
  /// One of the two is null.
  const crf::Document* document;
  const crf::SequenceBatch* batch;
  /// In the batch.
  std::size_t position;
};

/// Writes one sequence, or one document, which may come in several pieces.
class TagWriter {
 public:
  virtual ~TagWriter() = default;
  virtual void add(const TaggedSequence& tagged) = 0;
  [[nodiscard]] virtual std::string finish() = 0;
};

struct OutputFormat {
  std::string_view name;
  std::unique_ptr<TagWriter> (*writer)(const TagContext& context);
  /// Whether it can show n-best lists, samples, marginals, uncertainty and explanations.
  bool has_details = false;
  /// Whether its records are the items of one JSON array.
  bool is_array = false;
};

template <class Writer>
[[nodiscard]] std::unique_ptr<TagWriter> make_writer(const TagContext& context) {
  return std::make_unique<Writer>(context);
}

extern const OutputFormat column_output, conllu_output, json_output, span_output, doccano_output,
    label_studio_output, mecab_output, wakati_output;

}  // namespace suitei::cli
