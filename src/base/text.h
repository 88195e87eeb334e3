#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace suitei {

/// The length of the longest prefix that is valid UTF-8.
[[nodiscard]] std::size_t valid_utf8_prefix(std::string_view text);

/// Users' text made safe for a message: control characters and stray bytes become \xNN, and
/// anything past `max_characters` becomes "...".
[[nodiscard]] std::string printable(std::string_view text, std::size_t max_characters = 60);

/// How many cells of a terminal valid UTF-8 takes.
[[nodiscard]] std::size_t display_width(std::string_view text);

[[nodiscard]] std::string ascii_lower(std::string_view text);

}  // namespace suitei
