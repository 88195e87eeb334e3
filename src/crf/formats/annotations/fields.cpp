// The format "fields": a table or JSON records, each with a text and the values of its fields.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "crf/formats/annotations/field_values.h"
#include "crf/formats/annotations/json_sources.h"
#include "crf/formats/annotations/json_values.h"
#include "crf/formats/format.h"
#include "io/table/reader.h"
#include "io/text/scanning.h"

namespace suitei::crf {

extern const FormatTraits span_format;

namespace {

/// A record's keys and values, in the order of a table's columns.
struct FieldRow {
  std::vector<std::pair<std::string, JsonValue>> cells;
  std::uint64_t line = 0;
};

/// Replaces the rows by the next batch. Returns false at the end.
using FieldRows = std::function<bool(std::vector<FieldRow>&)>;

FieldRows rows_of_json(io::TextReader text) {
  return [source = std::make_shared<JsonRecords>(std::move(text))](std::vector<FieldRow>& rows) {
    std::vector<JsonRecord> texts;
    if (!source->read(texts)) return false;
    std::vector<Record> records;
    std::uint64_t count = 0;
    for (const JsonRecord& record : texts) parse_records(record, source->file(), count, records);
    rows.clear();
    for (Record& record : records) {
      FieldRow& row = rows.emplace_back(FieldRow{{}, record.line});
      for (auto& [key, value] : record.value.items()) row.cells.emplace_back(key, std::move(value));
    }
    return true;
  };
}

FieldRows rows_of_table(io::TextReader text, std::string_view first_line,
                        const ReadOptions& options) {
  // With a decimal point, no cell is rewritten as a number.
  io::TableOptions layout{.decimal = '.', .keep_empty_rows = !options.labelled};
  if (options.labelled) layout.expected_names = options.label_key;
  if (!options.text_key.empty()) layout.expected_names.push_back(options.text_key);
  // A list of texts under one heading. Otherwise a row with a semicolon would pass for the header.
  if (!options.labelled && first_line.find_first_of(",;\t| ") == std::string_view::npos) {
    std::string name(first_line);
    std::erase(name, '"');
    layout.expected_names = {std::move(name)};
  }
  const auto table = std::make_shared<io::TableReader>(std::move(text), layout);
  return [table](std::vector<FieldRow>& rows) {
    io::TextBlock block;
    if (!table->read(block)) return false;
    const std::vector<std::string>& names = table->names();
    std::vector<io::ColumnRequest> requests;
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (!names[column].empty()) requests.push_back({column, io::ColumnType::text});
    }
    io::TableBlock parsed;
    table->parse(block, requests, parsed);
    rows.assign(parsed.lines.size(), {});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].line = parsed.lines[row];
      for (std::size_t i = 0; i < requests.size(); ++i)
        rows[row].cells.emplace_back(names[requests[i].index], parsed.text[i][row]);
    }
    return true;
  };
}

/// A value as text. A large whole number gets no exponent.
std::string text_of_value(const JsonValue& value) {
  if (value.is_string()) return std::string(io::trim_cell(value.get_ref<const std::string&>()));
  if (value.is_number_float() && std::trunc(value.get<double>()) == value.get<double>())
    return fmt::format("{:.1f}", value.get<double>());
  return value.is_null() ? "" : value.dump();
}

/// Python's strings, as in ['Ada', "O'Neil"], with the quotes of JSON.
std::string with_double_quotes(std::string_view list) {
  std::string json;
  char quote = '\0';
  for (const char character : list) {
    if (quote == '\0' ? contains("'\"", character) : character == quote) {
      quote = quote == '\0' ? character : '\0';
      json += '"';
    } else {
      json.append(character == '"' ? 1 : 0, '\\') += character;
    }
  }
  return json;
}

/// A cell's values: it may hold a list, or a list of strings as JSON or Python writes it.
JsonValue list_of_values(const JsonValue& cell) {
  if (cell.is_array()) return cell;
  if (!cell.is_string()) return JsonValue::array({cell});
  const auto& text = cell.get_ref<const std::string&>();
  if (text == "[]" || text.starts_with("[\"") || text.starts_with("['")) {
    for (const std::string& json : {text, with_double_quotes(text)}) {
      JsonValue list = JsonValue::parse(json, nullptr, false);
      if (list.is_array()) return list;
    }
  }
  return JsonValue::array({cell});
}

class FieldRecords final : public DocumentSource {
 public:
  FieldRecords(FieldRows rows, const DocumentInput& input)
      : read_rows_(std::move(rows)),
        file_(io::display_name(input.path)),
        options_(input.options),
        log_(input.log) {}

  bool read(std::vector<Document>& documents) override {
    std::vector<FieldRow> rows;
    if (!read_rows_(rows)) {
      for (const std::string& key : options_.label_key) {
        if (!options_.labelled || io::find_name(fields(), key)) continue;
        throw InputError({file_}, fmt::format("no record has a value under '{}'", printable(key)));
      }
      if (options_.labelled && fields().empty() && !log_.has_faults()) {
        throw InputError({file_}, "found no field whose values stand in the text",
                         "give a header, a column for the text, and one for each field's value");
      }
      refuse_row_as_header();
      return false;
    }
    if (rows.empty()) return true;
    if (text_key_.empty()) text_key_ = choose_text_key(rows);
    std::vector<FieldRecord> records;
    for (const FieldRow& row : rows) add_record(row, records);
    if (options_.labelled) label(records);
    for (FieldRecord& record : records) documents.push_back(std::move(record.document));
    return true;
  }

  [[nodiscard]] std::string description() const override {
    if (!options_.labelled) return {};
    return fmt::format("read as the text '{}' with the fields {}", printable(text_key_),
                       printable(fmt::format("{}", fmt::join(fields(), ", ")), 200));
  }

 private:
  /// The user's, or a usual one, or else the one that holds the most text.
  [[nodiscard]] std::string choose_text_key(std::span<const FieldRow> rows) const {
    std::map<std::string, std::size_t> sizes;
    for (const FieldRow& row : rows) {
      for (const auto& [key, value] : row.cells) sizes[key] += text_of_value(value).size();
    }
    std::vector<std::string> keys;
    keys.reserve(sizes.size());
    for (const auto& [key, size] : sizes) keys.push_back(key);
    const std::string& named = options_.text_key;
    if (const auto found = io::find_name(keys, named.empty() ? "text" : named)) return keys[*found];
    if (!named.empty() || keys.empty()) {
      throw InputError(
          {file_, rows.front().line},
          fmt::format("there is no text under '{}'", printable(named.empty() ? "text" : named)),
          fmt::format("the keys are {}", printable(fmt::format("{}", fmt::join(keys, ", ")), 200)));
    }
    const std::string key =
        std::ranges::max(keys, {}, [&](const std::string& name) { return sizes.at(name); });
    // A first text that was taken for a heading would be lost. It is as long as the others, or has
    // a number among its words.
    const bool is_long = key.size() >= 12 && 4 * key.size() * rows.size() >= 3 * sizes.at(key);
    if (!options_.labelled &&
        (is_long || (contains(key, ' ') && std::ranges::any_of(key, is_digit))))
      refuse_missing_header();
    return key;
  }

  [[noreturn]] void refuse_missing_header() const {
    throw InputError({file_, 1}, "the first row seems to be data, and no header",
                     "add a row that names the columns; if it is one, give --text-key");
  }

  [[nodiscard]] std::vector<std::string> fields() const {
    std::vector<std::string> names;
    for (const auto& [key, is_field] : is_field_) {
      if (is_field) names.push_back(key);
    }
    return names;
  }

  /// Without a header, the first row's text names one column and its values name the others.
  void refuse_row_as_header() const {
    const std::vector<std::string> names = fields();
    const auto is_in_key = [&](const std::string& name) {
      return text_key_.find(name) != std::string::npos;
    };
    if (options_.text_key.empty() && contains(text_key_, ' ') && names.size() > 1 &&
        std::ranges::all_of(names, is_in_key)) {
      refuse_missing_header();
    }
  }

  void add_record(const FieldRow& row, std::vector<FieldRecord>& records) {
    FieldRecord record{{.text = {}, .file = file_, .line = row.line}};
    JsonValue others = JsonValue::object();
    for (const auto& [key, cell] : row.cells) {
      if (key == text_key_) {
        record.document.text = cell.is_string() ? cell.get<std::string>() : text_of_value(cell);
      } else if (!options_.labelled) {
        others[key] = cell;
      } else if (options_.label_key.empty() || io::find_name(options_.label_key, key)) {
        for (const JsonValue& value : list_of_values(cell)) {
          std::string text = text_of_value(value);
          if (!text.empty())
            record.values.push_back({std::string(trim_label(key)), std::move(text)});
        }
      }
    }
    if (!others.empty())
      record.document.other_keys = others.dump(-1, ' ', false, JsonValue::error_handler_t::replace);
    if (options_.labelled && record.document.text.empty()) {
      return log_.add(warning::skipped_records, "records left out because they have no text", file_,
                      row.line);
    }
    find_values(record);
    records.push_back(std::move(record));
  }

  /// A key is judged by the first batch in which it has values. An id or a note is no field, and
  /// would leave every record partly unknown.
  void choose_fields(std::span<const FieldRecord> records) {
    struct Counts {
      std::size_t values = 0;
      std::size_t found = 0;
      std::uint64_t line = 0;
    };
    std::map<std::string, Counts> by_key;
    for (const auto& [document, values] : records) {
      for (const FieldValue& value : values) {
        Counts& counts =
            by_key.try_emplace(value.type, Counts{.line = document.line}).first->second;
        ++counts.values;
        counts.found += value.places.empty() ? 0 : 1;
      }
    }
    for (const auto& [key, counts] : by_key) {
      const bool is_field = !options_.label_key.empty() || 10 * counts.found >= counts.values;
      if (!is_field_.emplace(key, is_field).second || is_field) continue;
      log_.add(warning::unused_columns,
               "columns or keys left out because under a tenth of their values stand in the text "
               "(--label-key names the fields)",
               file_, counts.line, key);
    }
  }

  void label(std::vector<FieldRecord>& records) {
    choose_fields(records);
    for (auto& [document, values] : records) {
      std::erase_if(values, [&](const FieldValue& value) { return !is_field_.at(value.type); });
      for (const FieldValue& value : values) {
        if (!value.places.empty()) continue;
        if (std::ranges::count(document.unknown_types, value.type) == 0)
          document.unknown_types.push_back(value.type);
        log_.add(warning::missing_values,
                 "values that are not in their text, and so leave their field unknown", file_,
                 document.line, value.type + ": " + value.text);
      }
    }
    std::erase_if(records, [&](const FieldRecord& record) {
      if (options_.keep_empty || !record.values.empty()) return false;
      log_.add(warning::skipped_records,
               "records left out because they have no value (--keep-empty takes them for texts "
               "with no field)",
               file_, record.document.line);
      return true;
    });
    choose_places(records);
  }

  FieldRows read_rows_;
  std::string file_;
  const ReadOptions& options_;
  AnnotationLog& log_;
  std::string text_key_;
  std::map<std::string, bool> is_field_;
};

/// A text whose start has been looked at, which a pipe does not allow by opening it again.
class PeekedText final : public io::ByteSource {
 public:
  explicit PeekedText(io::TextReader text) : text_(std::move(text)) {
    // Indented JSON has brackets on lines of their own.
    for (io::TextBlock more; start().empty() && text_.read(more);) block_.text += more.text;
  }

  /// The first line that has more than square brackets, from after those.
  [[nodiscard]] std::string_view start() const {
    std::string_view rest = block_.text;
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of("[ \t\n")));
    return take_line(rest);
  }

  std::size_t read(std::span<char> buffer) override {
    if (done_ == block_.text.size()) {
      done_ = 0;
      if (!text_.read(block_)) block_.text.clear();
    }
    const std::size_t size = block_.text.copy(buffer.data(), buffer.size(), done_);
    done_ += size;
    return size;
  }

 private:
  io::TextReader text_;
  io::TextBlock block_;
  std::size_t done_ = 0;
};

std::unique_ptr<DocumentSource> open_field_records(const DocumentInput& given) {
  auto text = std::make_unique<PeekedText>(given.open());
  const std::string start(text->start());
  DocumentInput input = given;
  input.open = [&] {
    return io::TextReader(std::move(text), io::display_name(given.path), "bytes");
  };
  if (!start.starts_with('{'))
    return std::make_unique<FieldRecords>(rows_of_table(input.open(), start, input.options), input);
  if (!input.options.labelled) return span_format.documents(input);
  return std::make_unique<FieldRecords>(rows_of_json(input.open()), input);
}

}  // namespace

extern const FormatTraits field_format{
    .name = "fields", .ending = ".csv", .documents = open_field_records};

}  // namespace suitei::crf
