#pragma once

#include <cstddef>
#include <string_view>

#include "suitei/crf/model.h"

namespace suitei::crf {

/// Of the attributes that spell out `word`, how many a model of one column has.
[[nodiscard]] std::size_t count_known_attributes(const Model& model, std::string_view word);

}  // namespace suitei::crf
