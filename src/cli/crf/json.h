#pragma once

#include <string>

#include "base/team.h"
#include "io/text/json.h"
#include "suitei/crf/model.h"
#include "suitei/crf/sequence.h"

namespace suitei::cli {

/// A feature's "attribute", "previous_label", "label" and "weight"; null for what it lacks.
[[nodiscard]] io::Json feature_json(const crf::Model& model, std::size_t index);

/// The first column of some tokens, with spaces between them except beside Chinese or Japanese.
[[nodiscard]] std::string text_of(const crf::Sequence& sequence, Range tokens);

}  // namespace suitei::cli
