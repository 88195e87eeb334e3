#pragma once

#include <string>

#include "crf/train/objective/census.h"
#include "crf/train/objective/feature_space.h"
#include "suitei/crf/corpus.h"

/// What travels between the driver and the workers before the first iteration.
namespace suitei::crf::distributed {

/// Lets parts of a corpus be encoded anywhere, and then joined on the machine that keeps them.
[[nodiscard]] std::string pack_corpus(const Corpus& corpus);
/// The same as adding the sequences that were packed. The templates must be the same.
void append_packed(Corpus& corpus, std::string bytes);

[[nodiscard]] std::string pack_summary(const Vocabulary& vocabulary, const Census& census);
void unpack_summary(std::string bytes, Vocabulary& vocabulary, Census& census);

[[nodiscard]] std::string pack_plan(const Vocabulary& vocabulary, const FeatureSpace& space);
/// Gives as much of the space as a Shard reads.
void unpack_plan(std::string bytes, Vocabulary& vocabulary, FeatureSpace& space);

}  // namespace suitei::crf::distributed
