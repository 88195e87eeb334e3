#pragma once

#include <string>
#include <vector>

#include "suitei/crf/reader.h"

namespace suitei::crf {

/// The text of a sentence that was read as CoNLL-U: its "# text" if that is just its words, or else
/// those joined as SpaceAfter=No says. Replaces `words` by where each lies.
[[nodiscard]] std::string conllu_text(const SequenceBatch& batch, std::size_t sentence,
                                      std::vector<Extent>& words);

}  // namespace suitei::crf
