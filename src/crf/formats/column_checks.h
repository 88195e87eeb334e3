#pragma once

#include <span>

#include "suitei/error.h"

namespace suitei::crf {

/// Throws InputError if the first token lines of a labelled column file show that its last column
/// holds no labels, or that a blank line follows every token. `tabs` says that only tabs separate.
void refuse_mislaid_columns(std::span<const Location> lines, bool tabs);

}  // namespace suitei::crf
