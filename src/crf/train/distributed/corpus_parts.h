#pragma once

#include <string>

#include "suitei/crf/corpus.h"

/// Lets parts of a corpus be encoded anywhere, and then joined on the machine that keeps them.
namespace suitei::crf::distributed {

[[nodiscard]] std::string pack_corpus(const Corpus& corpus);

/// The same as adding the sequences that were packed. The templates must be the same.
void append_packed(Corpus& corpus, std::string bytes);

}  // namespace suitei::crf::distributed
