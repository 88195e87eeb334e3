#include "io/table/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "io/table/fields.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::io {
namespace {

constexpr std::size_t table_sample_bytes = std::size_t{1} << 18U;
constexpr std::size_t table_sample_rows = 1000;
constexpr std::size_t most_bytes_ahead = std::size_t{64} << 20U;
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
  TextBlock& first = ahead_.front();
  for (TextBlock block;
       first.text.size() < table_sample_bytes && text_.read(block, table_sample_bytes);) {
    first.text += block.text;
  }
  read_header(options);
  complete_records(first);
  sample_.resize(names_.size());
  take_sample(first, table_sample_rows);
  choose_decimal(options);
}

void TableReader::read_header(const TableOptions& options) {
  std::string& text = ahead_.front().text;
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
  ahead_.front().first_line += std::ranges::count(text.substr(0, header->end), '\n');
  text.erase(0, header->end);
}

void TableReader::take_sample(const TextBlock& block, std::size_t most_rows) {
  std::deque<std::string> storage;
  std::vector<std::string_view> fields;
  FieldCursor cursor(block.text, separator_, storage);
  for (std::size_t row = 0; row < most_rows && !cursor.done(); ++row) {
    cursor.read_record(fields);
    for (std::size_t column = 0; column < std::min(fields.size(), names_.size()); ++column) {
      if (sample_[column].size() < table_sample_rows &&
          !is_missing(fields[column], format_, true)) {
        sample_[column].emplace_back(fields[column]);
      }
    }
  }
}

void TableReader::find_values(std::size_t column) {
  if (sample_[column].empty() && ahead_.size() == 1) take_sample(ahead_.front(), SIZE_MAX);
  for (TextBlock block;
       sample_[column].empty() && bytes_ahead_ < most_bytes_ahead && read_on(block);) {
    bytes_ahead_ += block.text.size();
    take_sample(ahead_.emplace_back(std::exchange(block, {})), SIZE_MAX);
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
      } else if (cell.find_first_of(".,") != std::string::npos && parse_number(cell, {'.', true})) {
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

bool TableReader::read(TextBlock& block) {
  while (!ahead_.empty()) {
    block = std::move(ahead_.front());
    ahead_.pop_front();
    if (!block.text.empty()) return true;
  }
  return read_on(block);
}

bool TableReader::read_on(TextBlock& block) {
  // A block and its parsed columns stay in the second-level cache, unless the rows are wide.
  if (!text_.read(block, std::clamp<std::size_t>(names_.size() << 13U, 1U << 18U, 1U << 23U))) {
    return false;
  }
  complete_records(block);
  return true;
}

// Reads on while the meaning of the last lines depends on what follows them.
void TableReader::complete_records(TextBlock& block) {
  std::string& text = block.text;
  const auto ends_in_empty_row = [&] {
    return keep_empty_rows_ && names_.size() == 1 && (text == "\n" || text.ends_with("\n\n"));
  };
  bool is_open = ends_in_quote(text);
  for (TextBlock more; text.size() <= limits::line_bytes && (is_open || ends_in_empty_row()) &&
                       text_.read(more, table_sample_bytes);) {
    // A quote in front restores the state, so no text is scanned twice.
    is_open = ends_in_quote(is_open ? '"' + more.text : more.text);
    text += more.text;
  }
}

bool TableReader::ends_in_quote(std::string_view text) const {
  if (text.find('"') == std::string_view::npos) return false;
  std::deque<std::string> storage;
  std::vector<std::string_view> fields;
  FieldCursor cursor(text, separator_, storage);
  while (!cursor.done()) cursor.read_record(fields);
  return cursor.fault() == FieldCursor::Fault::open_quote;
}

}  // namespace suitei::io
