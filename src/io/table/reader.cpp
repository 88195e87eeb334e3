#include "io/table/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "io/table/fields.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::io {
namespace {

constexpr std::size_t table_sample_bytes = std::size_t{1} << 18U;
constexpr std::size_t table_sample_rows = 1000;
constexpr std::size_t header_search_rows = 100;

struct HeaderRow {
  char separator = ',';
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::string> names;
};

// The first record with at least `least_names` names, all of `expected` among them.
std::optional<HeaderRow> find_header_with(std::string_view text, char separator,
                                          std::span<const std::string> expected,
                                          std::ptrdiff_t least_names) {
  std::deque<std::string> storage;
  std::vector<std::string_view> fields;
  FieldCursor cursor(text, separator, storage);
  for (std::size_t row = 0; row < header_search_rows && !cursor.done(); ++row) {
    const char* const start = cursor.position();
    cursor.read_record(fields);
    if (cursor.fault() != FieldCursor::Fault::none) {
      cursor.move_to(std::find(start, text.data() + text.size(), '\n') + 1);
      continue;
    }
    if (std::ssize(fields) - std::ranges::count(fields, "") < least_names) continue;
    std::vector<std::string> names(fields.size());
    std::ranges::transform(fields, names.begin(), compose);
    if (std::ranges::all_of(expected,
                            [&](const auto& name) { return find_name(names, name).has_value(); })) {
      return HeaderRow{separator, static_cast<std::size_t>(start - text.data()),
                       static_cast<std::size_t>(cursor.position() - text.data()), std::move(names)};
    }
  }
  return std::nullopt;
}

// The earliest such record under any of the separators, and then the widest.
std::optional<HeaderRow> find_header_among(std::string_view text, std::string_view separators,
                                           std::span<const std::string> expected,
                                           std::ptrdiff_t least_names) {
  std::optional<HeaderRow> best;
  for (const char separator : separators) {
    auto found = find_header_with(text, separator, expected, least_names);
    if (found && (!best || found->begin < best->begin ||
                  (found->begin == best->begin && found->names.size() > best->names.size()))) {
      best = std::move(found);
    }
  }
  return best;
}

std::optional<HeaderRow> find_header(std::string_view text, const TableOptions& options) {
  const std::string separators = options.separator ? std::string(1, *options.separator) : ",;\t|";
  const std::span<const std::string> expected = options.expected_names;
  auto found = find_header_among(text, separators, expected, 2);
  if (!found && !expected.empty()) found = find_header_among(text, separators, expected, 1);
  // Failing that, any header will do to tell the user which names there are.
  std::optional<HeaderRow> fallback;
  if (!found) fallback = find_header_among(text, separators, {}, 2);
  if (!found && !options.separator && !expected.empty()) {
    found = find_header_with(text, ' ', expected, 2);
    // A delimited header such as "x value,y" has no columns between its spaces.
    if (found && fallback && fallback->begin == found->begin) found.reset();
  }
  if (found) return found;
  return fallback ? fallback : find_header_among(text, separators, {}, 1);
}

}  // namespace

TableReader::TableReader(TextReader text, const TableOptions& options)
    : text_(std::move(text)), keep_empty_rows_(options.keep_empty_rows) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') {
    throw InvalidArgument("the decimal mark must be a point or a comma");
  }
  if (options.separator &&
      std::string_view("\"\n\r-0123456789").find(*options.separator) != std::string_view::npos) {
    throw InvalidArgument("the separator cannot be a quote, a line end, a digit or a minus sign");
  }
  format_.missing = options.missing;
  for (TextBlock block;
       first_block_.text.size() < table_sample_bytes && text_.read(block, table_sample_bytes);) {
    first_block_.text += block.text;
  }
  read_header(options);
  complete_records(first_block_);
  take_sample();
  choose_decimal(options);
}

void TableReader::read_header(const TableOptions& options) {
  std::string& text = first_block_.text;
  std::optional<HeaderRow> header = find_header(text, options);
  if (!header) {
    throw InputError({name()}, "there is no header row", "the first row should name the columns");
  }
  const std::string_view above = std::string_view(text).substr(0, header->begin);
  const auto line = static_cast<std::uint64_t>(std::ranges::count(above, '\n')) + 1;
  if (header->names.size() > limits::table_columns) {
    throw InputError({name(), line},
                     fmt::format("there are more than {} columns", limits::table_columns));
  }
  if (above.find_first_not_of(" \t\n") != std::string_view::npos) {
    notes_.push_back(
        fmt::format("{}: the header is on line {}; the text above it was skipped", name(), line));
  }
  separator_ = header->separator;
  names_ = std::move(header->names);
  while (names_.back().empty()) names_.pop_back();
  first_block_.first_line += std::ranges::count(text.substr(0, header->end), '\n');
  text.erase(0, header->end);
}

void TableReader::take_sample() {
  sample_.resize(names_.size());
  std::deque<std::string> storage;
  std::vector<std::string_view> fields;
  FieldCursor cursor(first_block_.text, separator_, storage);
  for (std::size_t row = 0; row < table_sample_rows && !cursor.done(); ++row) {
    cursor.read_record(fields);
    for (std::size_t column = 0; column < std::min(fields.size(), names_.size()); ++column) {
      if (!fields[column].empty()) sample_[column].emplace_back(fields[column]);
    }
  }
}

void TableReader::choose_decimal(const TableOptions& options) {
  if (options.decimal) {
    format_.decimal = *options.decimal;
    format_.decimal_is_certain = true;
    return;
  }
  std::size_t points = 0;
  std::size_t commas = 0;
  std::string_view doubtful;
  for (const auto& cells : sample_) {
    for (const std::string& cell : cells) {
      if (const std::optional<char> mark = decimal_mark_of(cell)) {
        ++(*mark == '.' ? points : commas);
      } else if (cell.find_first_of(".,") != std::string::npos && parse_cell(cell, {'.', true})) {
        doubtful = cell;
      }
    }
  }
  format_.decimal = commas > points ? ',' : '.';
  format_.decimal_is_certain = (points == 0) != (commas == 0);
  // Semicolons come from the locales where 1.234 may well be a thousand and more.
  if (separator_ == ';' && points + commas == 0 && !doubtful.empty()) {
    format_.decimal = doubtful[doubtful.find_first_of(".,")];
    notes_.push_back(fmt::format(
        "{}: '{}' was read as a decimal fraction; if the mark groups thousands, use --decimal {}",
        name(), printable(doubtful), format_.decimal == '.' ? "comma" : "point"));
  }
}

ColumnType TableReader::type_of(std::size_t column) const {
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::set<std::string_view> distinct_numbers;
  std::set<std::string_view> distinct_words;
  for (const std::string& cell : sample_[column]) {
    if (is_missing(cell, format_, true)) continue;
    const bool numeric = parse_cell(cell, format_) || looks_numeric(cell);
    ++(numeric ? numbers : words);
    (numeric ? distinct_numbers : distinct_words).insert(cell);
  }
  if (numbers + words == 0) return ColumnType::unknown;
  return numbers >= words || distinct_numbers.size() > distinct_words.size() ? ColumnType::number
                                                                             : ColumnType::text;
}

bool TableReader::read(TextBlock& block) {
  if (!first_block_.text.empty()) {
    block = std::exchange(first_block_, {});
    return true;
  }
  // A block and its parsed columns stay in the second-level cache, unless the rows are wide.
  if (!text_.read(block, std::clamp<std::size_t>(names_.size() << 13U, 1U << 18U, 1U << 23U))) {
    return false;
  }
  complete_records(block);
  return true;
}

void TableReader::complete_records(TextBlock& block) {
  for (TextBlock more; block.text.size() <= limits::line_bytes && may_continue(block.text) &&
                       text_.read(more, block.text.size() + table_sample_bytes);) {
    block.text += more.text;
  }
}

// Whether the meaning of the last lines depends on what follows them.
bool TableReader::may_continue(std::string_view text) const {
  if (keep_empty_rows_ && names_.size() == 1 && (text == "\n" || text.ends_with("\n\n"))) {
    return true;
  }
  if (text.find('"') == std::string_view::npos) return false;
  std::deque<std::string> storage;
  std::vector<std::string_view> fields;
  FieldCursor cursor(text, separator_, storage);
  while (!cursor.done()) cursor.read_record(fields);
  return cursor.fault() == FieldCursor::Fault::open_quote;
}

}  // namespace suitei::io
