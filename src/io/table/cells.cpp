#include "io/table/cells.h"

#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/parse_double.h"
#include "base/text.h"
#include "io/table/times.h"

namespace suitei::io {
namespace {

bool is_ascii_cell(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::string map_unicode(std::string_view text, unsigned options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
      static_cast<utf8proc_ssize_t>(text.size()), &mapped,
      static_cast<utf8proc_option_t>(options | UTF8PROC_COMPOSE));  // NOLINT(*EnumCastOutOfRange)
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, &std::free);
  if (size < 0) return std::string(text);
  return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(size)};
}

std::optional<double> parse_plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = parse_double(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::optional<double> parse_marked_number(std::string text, const CellFormat& format) {
  static const RE2 grouped_with_point(R"([-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?)");
  static const RE2 grouped_with_comma(R"([-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?)");
  static const RE2 either_mark(R"([-+]?[1-9]\d{0,2}[.,]\d{3})");
  const bool has_point = format.decimal == '.';
  const char group = has_point ? ',' : '.';
  if (text.find_first_of(has_point ? ",' " : ".' ") != std::string::npos) {
    if (!RE2::FullMatch(text, has_point ? grouped_with_point : grouped_with_comma)) return {};
    if (!format.decimal_is_certain && RE2::FullMatch(text, either_mark)) return {};
    std::erase_if(text, [&](char c) { return c == group || c == '\'' || c == ' '; });
  }
  std::ranges::replace(text, ',', '.');
  return parse_plain_number(text);
}

bool looks_like_date(const std::string& text) {
  static const RE2 pattern(R"((?i)(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|)"
                           R"([a-z]{3,9} \d\d?, \d{4})([T ].*)?)");
  return RE2::FullMatch(text, pattern);
}

}  // namespace

std::string_view trim_cell(std::string_view cell) {
  static constexpr std::array<std::string_view, 4> spaces = {" ", "\t", "\u00A0", "\u3000"};
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space : spaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

std::string compose(std::string_view text) {
  return is_ascii_cell(text) ? std::string(text) : map_unicode(text, 0);
}

std::string fold(std::string_view text) {
  return is_ascii_cell(text) ? ascii_lower(text)
                             : map_unicode(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
}

std::string fold_number(std::string_view cell) {
  if (is_ascii_cell(cell)) return std::string(cell);
  // Compatibility mapping would turn 10 squared into 102.
  static const RE2 other_digits(R"(\p{No})");
  std::string text(cell);
  if (RE2::PartialMatch(text, other_digits)) return text;
  text = fold(cell);
  if (text.starts_with("−")) text.replace(0, 3, "-");
  return text;
}

std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view name) {
  const auto exact = std::ranges::find(names, name);
  if (exact != names.end()) return exact - names.begin();
  const std::string folded = fold(trim_cell(name));
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (fold(trim_cell(names[index])) != folded) continue;
    if (found) return std::nullopt;
    found = index;
  }
  return found;
}

bool is_missing(std::string_view cell, const CellFormat& format, bool among_numbers) {
  static constexpr std::array<std::string_view, 13> anywhere = {
      "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?"};
  static constexpr std::array<std::string_view, 8> numeric = {"na",   "n/a",  "nan", "-nan",
                                                              "null", "none", "-",   "."};
  const auto among = [](const auto& words, std::string_view word) {
    return std::ranges::find(words, word) != words.end();
  };
  return among(anywhere, cell) || among(format.missing, cell) ||
         (among_numbers && cell.size() <= 4 && among(numeric, ascii_lower(cell)));
}

std::optional<double> parse_number(std::string_view cell, const CellFormat& format) {
  if (format.decimal == '.') {
    if (const auto value = parse_plain_number(cell)) return value;
  }
  return parse_marked_number(fold_number(cell), format);
}

bool looks_numeric(std::string_view cell) {
  static const RE2 pattern(
      R"([-+(]?\p{Sc}? ?[-+]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)? ?[-%)\p{Sc}円]?)");
  const std::string text = fold_number(cell);
  return RE2::FullMatch(text, pattern) || looks_like_date(text) || parse_time(text).has_value();
}

std::string hint_for_cell(std::string_view cell) {
  static const RE2 marked(R"([-+]?[\d.,]*[.,][\d.,]*)");
  const std::string text = fold_number(cell);
  if (looks_like_date(text)) {
    return "write valid dates with the year first, as 2024-01-31, or give their format in the "
           "formula: as.Date(column, \"%d/%m/%Y\")";
  }
  if (RE2::FullMatch(text, marked)) {
    return "the decimal mark is unclear: give it with --decimal point or --decimal comma";
  }
  if (looks_numeric(text)) {
    return "write plain numbers such as -1234.5, without units, brackets or a trailing sign";
  }
  return "correct the cell, declare the word with --missing, or put the column in factor() if it "
         "holds categories";
}

std::optional<char> decimal_mark_of(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return std::nullopt;
  const std::string text = fold_number(cell);
  const bool point = parse_marked_number(text, {'.', true}).has_value();
  const bool comma = parse_marked_number(text, {',', true}).has_value();
  if (point == comma) return std::nullopt;
  return point ? '.' : ',';
}

}  // namespace suitei::io
