#pragma once

#include <functional>
#include <string>

#include "io/bytes/atomic_file.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/train.h"

namespace suitei::cli {

/// The peers compare bytes, in whatever encoding. `format` is "plain" or "crfsuite".
[[nodiscard]] crf::ReadOptions peer_reading(std::string_view format, bool labelled);

[[nodiscard]] crf::Corpus read_peer_corpus(const std::string& path, crf::FeatureTemplate features,
                                           int threads);

/// Prints the warnings about the data.
void print_review(const crf::Corpus& corpus);
/// Prints those of a fit, except for reaching an iteration limit, which the user set on purpose.
void print_warnings(const crf::TrainResult& result);
/// Trains, and prints both kinds.
[[nodiscard]] crf::TrainResult train_peer(const crf::Corpus& corpus,
                                          const crf::TrainOptions& options);

struct PeerSequence {
  const crf::Sequence& sequence;
  crf::Prediction& prediction;
  /// A token's line.
  std::function<std::string_view(std::size_t)> line;
};

/// Writes what `describe` appends for each sequence of a file, in order; it runs on several
/// threads. Adds the sequences to `evaluator`, if there is one.
void tag_for_peer(const crf::Tagger& tagger, const std::string& path,
                  const crf::ReadOptions& reading,
                  const std::function<void(const PeerSequence&, std::string&)>& describe,
                  io::AtomicFile& output, crf::Evaluator* evaluator = nullptr);

}  // namespace suitei::cli
