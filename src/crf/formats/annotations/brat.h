#pragma once

#include <string_view>
#include <vector>

#include "crf/formats/annotations/stated_document.h"

namespace suitei::crf {

/// The entities of a brat .ann file, which is called `file`. Throws InputError for a bad line.
[[nodiscard]] std::vector<StatedSpan> brat_spans(std::string_view annotations,
                                                 std::string_view file);

}  // namespace suitei::crf
