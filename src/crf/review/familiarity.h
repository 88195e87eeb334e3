#pragma once

#include <cstddef>
#include <string_view>

#include "suitei/crf/model.h"

namespace suitei::crf {

/// How many attributes a model of one column knows of a word that stands alone.
[[nodiscard]] std::size_t familiarity(const Model& model, std::string_view word);

}  // namespace suitei::crf
