#pragma once

#include <string_view>

#include "suitei/crf/reader.h"

namespace suitei::crf {

/// Fills in what the model remembers, and refuses options that do not go with the format.
[[nodiscard]] ReadOptions complete_options(ReadOptions options, Format format,
                                           std::string_view file);

}  // namespace suitei::crf
