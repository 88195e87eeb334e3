#pragma once

#include <string_view>

namespace suitei::io {

/// Throws InputError if `start`, of a file that is no text, shows a well-known format.
void refuse_known_binary(std::string_view start, std::string_view file);

}  // namespace suitei::io
