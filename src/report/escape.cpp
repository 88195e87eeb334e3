#include "report/escape.h"

#include "base/text.h"

namespace suitei::report {

std::string escape_markup(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  std::string result;
  for (const char c : printable(text, text.size())) {
    if (special.find(c) == std::string_view::npos) {
      result += c;
    } else {
      result += "&#" + std::to_string(static_cast<int>(c)) + ';';
    }
  }
  return result;
}

}  // namespace suitei::report
