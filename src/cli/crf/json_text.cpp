#include "cli/crf/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "io/text/json.h"

namespace suitei::cli {

void append_json(std::string& out, std::string_view text) {
  const auto needs_escape = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
  };
  if (std::ranges::any_of(text, needs_escape) || valid_utf8_prefix(text) < text.size()) {
    out += io::to_text(text, -1);
  } else {
    (out += '"').append(text) += '"';
  }
}

void append_json(std::string& out, double number) {
  if (!std::isfinite(number)) {
    out += "null";
    return;
  }
  std::array<char, 32> buffer{};
  const std::string_view text(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  out += text;
  if (text.find_first_of(".e") == std::string_view::npos) out += ".0";
}

void append_json(std::string& out, std::size_t count) {
  std::array<char, 24> buffer{};
  out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), count).ptr);
}

}  // namespace suitei::cli
