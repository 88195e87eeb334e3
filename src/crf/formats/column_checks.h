#pragma once

#include <span>

#include "suitei/crf/sequence.h"
#include "suitei/error.h"

namespace suitei::crf {

/// Throws InputError if the first token lines of a labelled column file show that its last column
/// holds no labels, or that a blank line follows every token. `tabs` says that only tabs separate.
void refuse_mislaid_columns(std::span<const Location> lines, bool tabs);

/// The same test of the labels, for the first tokens of sequences that came from no file.
void refuse_mislaid_labels(std::span<const Sequence> sequences);

}  // namespace suitei::crf
