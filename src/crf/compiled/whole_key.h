#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

#include "crf/compiled/window_table.h"

namespace suitei::crf {

/// The key of a text that is never joined to another. It is quicker than a TextKey. Texts of
/// different `kind` get different keys; XXH3's own seed would not do, since in a short text a
/// change of one byte can undo a change of the seed.
[[nodiscard]] inline std::uint64_t whole_key(std::string_view text, std::uint64_t kind = 0) {
  return key_of(XXH3_64bits(text.data(), text.size()) + kind);
}

}  // namespace suitei::crf
