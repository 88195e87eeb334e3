#pragma once

#include <optional>

#include "crf/corpus/corpus_data.h"
#include "crf/text/label_states.h"

/// BIOES in place of BIO lets a model learn how entities end.
namespace suitei::crf {

/// Adds S-X and E-X after BIO labels, which keep their numbers as states. Does nothing if the
/// labels are of another kind. With `expected`, labels that mark no entity at all count as BIO.
[[nodiscard]] std::optional<LabelStates> add_end_states(StringTable& labels, bool expected);

/// B-X becomes S-X, and I-X becomes E-X, unless I-X follows.
void mark_ends(EncodedTokens& corpus, const LabelStates& states);

}  // namespace suitei::crf
