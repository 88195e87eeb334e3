#pragma once

#include "io/text/json.h"
#include "suitei/crf/model.h"

namespace suitei::cli {

/// A feature's "attribute", "previous_label", "label" and "weight"; null for what it lacks.
[[nodiscard]] io::Json feature_json(const crf::Model& model, std::size_t index);

}  // namespace suitei::cli
