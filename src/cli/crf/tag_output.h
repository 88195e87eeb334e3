#pragma once

#include <cstdint>
#include <string>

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

struct TaggedSequence {
  const crf::Model& model;
  const crf::SequenceBatch& batch;
  /// In the batch.
  std::size_t position;
  crf::Format format;
  crf::Prediction& prediction;
  /// For this sequence's samples.
  std::uint64_t seed;
};

/// The input's lines with their labels, and an empty line.
void append_tagged_text(const TaggedSequence& tagged, const TagDetails& details, std::string& out);
/// The line of JSON that answers a malformed sequence.
[[nodiscard]] std::string error_json(const crf::Sequence& sequence, std::string_view message);
/// One line of JSON.
void append_tagged_json(const TaggedSequence& tagged, const TagDetails& details, std::string& out);

}  // namespace suitei::cli
