#pragma once

#include <string>
#include <string_view>

namespace suitei::report {

/// Users' text as HTML or SVG character data or a quoted attribute value. Control characters and
/// stray bytes, which XML forbids, are spelled out.
[[nodiscard]] std::string escape_markup(std::string_view text);

}  // namespace suitei::report
