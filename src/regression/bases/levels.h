#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// When two spellings are one category, and in what order categories stand.
namespace suitei::regression::detail {

/// What tells categories apart: the text trimmed and composed, and "1" for "1.0".
[[nodiscard]] std::string level_name(std::string_view text);

[[nodiscard]] std::optional<double> level_number(std::string_view level);

/// "7" for "007" and "1.1" for "1.10"; any other name as it is.
[[nodiscard]] std::string plain_level(const std::string& level);

/// The same for every way to write one number, time or truth value.
[[nodiscard]] std::string level_value(const std::string& level);

/// Those in `declared` first and in its order, then numbers by value, then text by code point.
/// Removes repeats.
void sort_levels(std::vector<std::string>& levels, std::span<const std::string> declared);

}  // namespace suitei::regression::detail
