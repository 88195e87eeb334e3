#include "io/table/column_type.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/text.h"
#include "io/table/times.h"

namespace suitei::io {
namespace {

// Both words in the letter case of one of them.
ColumnSketch logical_like(std::string_view word) {
  using Words = std::vector<std::string>;
  if (word[0] >= 'a') return {ColumnType::logical, Words{"false", "true"}};
  return {ColumnType::logical, word[1] >= 'a' ? Words{"False", "True"} : Words{"FALSE", "TRUE"}};
}

}  // namespace

double seconds_in_unit(ColumnType type) {
  if (type == ColumnType::days) return seconds_per_day;
  return type == ColumnType::seconds ? 1 : 0;
}

std::string_view content_of(ColumnType type) {
  if (seconds_in_unit(type) > 0) return "times";
  if (type == ColumnType::logical) return "true and false";
  return type == ColumnType::text ? "text" : "numbers";
}

ColumnSketch sketch_cells(std::span<const std::string> cells, const CellFormat& format) {
  std::size_t numbers = 0;
  std::size_t times = 0;
  std::size_t compact_dates = 0;
  std::size_t words = 0;
  std::set<std::string_view> distinct_numbers;
  std::set<std::string_view> distinct_words;
  for (const std::string& cell : cells) {
    if (is_missing(cell, format, true)) continue;
    const std::optional<double> number = parse_number(cell, format);
    const bool is_time = !number && parse_time(fold_number(cell));
    const bool numeric = number || is_time || looks_numeric(cell);
    times += is_time ? 1 : 0;
    compact_dates += number && is_compact_date(*number) ? 1 : 0;
    ++(numeric ? numbers : words);
    (numeric ? distinct_numbers : distinct_words).insert(cell);
  }
  if (numbers + words == 0) return {};
  if (numbers >= words || distinct_numbers.size() > distinct_words.size()) {
    return {
        2 * times > numbers ? ColumnType::days : ColumnType::number, {}, compact_dates == numbers};
  }
  const auto is_logical = [](std::string_view word) { return parse_logical(word).has_value(); };
  if (numbers > 0 || !std::ranges::all_of(distinct_words, is_logical)) return {ColumnType::text};
  return logical_like(*distinct_words.begin());
}

ColumnSketch sketch_strings(std::span<const std::string> strings) {
  ColumnSketch sketch;
  for (const std::string& text : strings) {
    const std::string_view cell = trim_cell(text);
    if (is_missing(cell, {}, false)) continue;
    ColumnSketch one{ColumnType::text};
    if (parse_logical(cell)) one = logical_like(cell);
    if (parse_time(fold_number(cell))) one.type = ColumnType::days;
    if (sketch.type == ColumnType::unknown) sketch = one;
    if (one.type == ColumnType::text || one.type != sketch.type) return {ColumnType::text};
  }
  return sketch.type == ColumnType::unknown && !strings.empty() ? ColumnSketch{ColumnType::text}
                                                                : sketch;
}

std::optional<bool> parse_logical(std::string_view cell) {
  if (cell.size() != 4 && cell.size() != 5) return std::nullopt;
  const std::string word = ascii_lower(cell);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<double> read_cell(std::string_view cell, ColumnType type, const CellFormat& format) {
  if (is_missing(cell, format, true)) return std::numeric_limits<double>::quiet_NaN();
  if (type == ColumnType::logical) {
    if (const auto truth = parse_logical(cell)) return *truth ? 1 : 0;
  }
  if (const auto number = parse_number(cell, format)) return number;
  const std::optional<double> seconds = parse_time(fold_number(cell));
  if (!seconds) return std::nullopt;
  return *seconds / (type == ColumnType::seconds ? 1 : seconds_per_day);
}

}  // namespace suitei::io
