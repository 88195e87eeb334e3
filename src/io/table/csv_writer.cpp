#include "io/table/csv_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "io/table/cells.h"

namespace suitei::io {
namespace {

bool starts_spreadsheet_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (text.empty() || std::string_view("=+-@\t\r").find(text[0]) == std::string_view::npos) {
    return false;
  }
  const bool is_number = text.find_first_not_of("+-.0123456789eE") == std::string_view::npos &&
                         parse_number(text, {}).has_value();
  return !is_number && text != "-";
}

}  // namespace

void append_csv_text(std::string& out, std::string_view text) {
  // Semicolons and tabs separate fields in other locales, and could start a cell of their own.
  const bool quoted = std::ranges::any_of(text,
                                          [](char c) {
                                            return c == ',' || c == ';' || c == '"' || c == '\t' ||
                                                   c == '\r' || c == '\n';
                                          }) ||
                      text.starts_with(' ') || text.ends_with(' ');
  if (quoted) out += '"';
  if (starts_spreadsheet_formula(text)) out += '\'';
  for (const char c : text) {
    if (c == '"') out += '"';
    out += c;
  }
  if (quoted) out += '"';
}

void append_csv_number(std::string& out, double value) {
  if (std::isnan(value)) return;
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

}  // namespace suitei::io
