#pragma once

#include <cstdint>
#include <string_view>

#include "suitei/crf/document.h"

/// What stands between tokens. Saved models depend on these answers.
namespace suitei::crf {

enum class Gap : std::uint8_t {
  none,
  space,
  tab,   ///< Or several spaces.
  wrap,  ///< A line ends because the next word would not fit on it.
  line,  ///< Any other line break.
};

/// The kind of the white space at `bytes`, which has a token on either side.
[[nodiscard]] Gap gap_at(std::string_view text, Extent bytes);

/// The attributes of the token after a gap, and of the one before it. A plain space has none.
[[nodiscard]] std::string_view attribute_after(Gap gap);
[[nodiscard]] std::string_view attribute_before(Gap gap);

}  // namespace suitei::crf
