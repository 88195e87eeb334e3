#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>

/// Small steps shared by the parsers of data, templates and text models.
namespace suitei {

[[nodiscard]] constexpr bool is_space(char c) { return c == ' ' || c == '\t'; }

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

[[nodiscard]] constexpr bool contains(std::string_view text, char c) {
  return text.find(c) != std::string_view::npos;
}

[[nodiscard]] constexpr std::string_view trim_start(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

[[nodiscard]] constexpr std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Also without the no-break and ideographic spaces that spreadsheets and input methods leave.
[[nodiscard]] constexpr std::string_view trim_label(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view space : {" ", "\u00A0", "\u3000"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

[[nodiscard]] constexpr bool is_blank(std::string_view line) { return trim_start(line).empty(); }

/// Also true of a row of empty quoted fields, as a spreadsheet may write a blank line.
[[nodiscard]] constexpr bool is_empty_row(std::string_view line) {
  // A page break, or the mark with which DOS ends a file.
  if (line.starts_with('\f') || line.starts_with('\x1A')) line.remove_prefix(1);
  constexpr std::string_view empty_field = "\"\"\t";
  const bool quoted = line.starts_with(empty_field);
  while (line.starts_with(empty_field)) line.remove_prefix(empty_field.size());
  return quoted ? line == "\"\"" : is_blank(line);
}

/// Removes `prefix` if `text` starts with it.
constexpr bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// Removes and returns what comes before the first `end`, or everything, and removes that `end`.
template <class End>
constexpr std::string_view take_until(std::string_view& text, End end) {
  const std::string_view before = text.substr(0, text.find(end));
  std::size_t end_size = 1;
  if constexpr (!std::is_same_v<End, char>) end_size = end.size();
  text.remove_prefix(std::min(text.size(), before.size() + end_size));
  return before;
}

constexpr std::string_view take_line(std::string_view& text) { return take_until(text, '\n'); }

/// Removes and returns leading decimal digits, if there are any and they fit.
[[nodiscard]] std::optional<std::size_t> take_count(std::string_view& text);

/// Removes and returns the longest prefix that C reads as a number, whatever the locale.
[[nodiscard]] std::optional<double> take_number(std::string_view& text);

}  // namespace suitei
