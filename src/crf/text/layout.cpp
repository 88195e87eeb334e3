#include "crf/text/layout.h"

#include <algorithm>
#include <array>

#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

/// Text is wrapped at between so many columns.
constexpr std::size_t narrowest_wrap = 30;
constexpr std::size_t widest_wrap = 120;
/// A line of more bytes than this is wider still, so no more of it is read.
constexpr std::size_t line_reach = 3 * widest_wrap;

std::size_t width_of(std::string_view line) {
  std::size_t width = 0;
  for (line = trim_spaces(line, {0, line.size()}).of(line); !line.empty();) {
    const Character next = first_character(line);
    constexpr std::int32_t first_wide = 0x2E80;
    if (next.kind != CharacterKind::mark) width += next.code >= first_wide ? 2 : 1;
    line.remove_prefix(next.size);
  }
  return width;
}

std::string_view last_line_of(std::string_view text) {
  text.remove_prefix(text.size() - std::min(text.size(), line_reach));
  return text.substr(text.rfind('\n') + 1);
}

// The longest of the three lines around the break stands for the width of the page. A tenth is
// allowed for type whose letters differ in width.
bool is_wrapped_at(std::string_view text, std::size_t line_end) {
  const std::string_view line = last_line_of(text.substr(0, line_end));
  const std::size_t line_begin = line_end - line.size();
  const std::string_view previous =
      line_begin > 0 ? last_line_of(text.substr(0, line_begin - 1)) : "";
  std::string_view next = text.substr(line_end + 1, line_reach);
  next = next.substr(0, next.find('\n'));
  next = trim_spaces(next, {0, next.size()}).of(next);
  const std::size_t page = std::max({width_of(previous), width_of(line), width_of(next)});
  const bool is_unspaced = !next.empty() && first_character(next).kind == CharacterKind::unspaced;
  const std::size_t word = is_unspaced ? 2 : width_of(next.substr(0, next.find_first_of(" \t")));
  return page >= narrowest_wrap && page <= widest_wrap &&
         10 * (width_of(line) + 1 + word) > 9 * page;
}

}  // namespace

Gap gap_at(std::string_view text, Extent bytes) {
  const std::string_view gap = bytes.of(text);
  if (gap.empty()) return Gap::none;
  if (gap == " ") return Gap::space;
  const std::size_t line_end = gap.find('\n');
  if (line_end == std::string_view::npos)
    return gap.find('\t') != std::string_view::npos || gap.starts_with("  ") ? Gap::tab
                                                                             : Gap::space;
  const bool is_single = line_end == gap.rfind('\n');
  return is_single && is_wrapped_at(text, bytes.begin + line_end) ? Gap::wrap : Gap::line;
}

std::string_view attribute_after(Gap gap) {
  constexpr std::array<std::string_view, 5> names{"no_space_before", "", "tab_before",
                                                  "wrap_before", "line_before"};
  return names[static_cast<std::size_t>(gap)];
}

std::string_view attribute_before(Gap gap) {
  constexpr std::array<std::string_view, 5> names{"no_space_after", "", "tab_after", "wrap_after",
                                                  "line_after"};
  return names[static_cast<std::size_t>(gap)];
}

}  // namespace suitei::crf
