#pragma once

#include <span>
#include <vector>

#include "suitei/crf/corpus.h"
#include "suitei/crf/model.h"
#include "suitei/crf/sequence.h"
#include "suitei/crf/warnings.h"

namespace suitei::crf {

/// Signs that training data is not what was meant: labels spelt in two ways, a last column that
/// holds no labels, or a blank line after every token.
[[nodiscard]] std::vector<Warning> review(const Corpus& corpus);

/// Signs that the sequences are unlike those that `model` was trained on. It reads only a few.
/// Throws InputError if most of their words are in another encoding than the model's.
[[nodiscard]] std::vector<Warning> review(const Model& model, std::span<const Sequence> sequences);

}  // namespace suitei::crf
