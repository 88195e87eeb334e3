#include <fmt/core.h>

#include <algorithm>

#include "base/parse_double.h"
#include "base/text.h"
#include "io/table/fields.h"
#include "io/table/reader.h"
#include "suitei/error.h"

namespace suitei::io {

/// Each record is tried on a fast path for bare fields, and read again in full if that fails.
class TableReader::Parser {
 public:
  Parser(const TableReader& reader, const TextBlock& block, std::span<const ColumnRequest> requests,
         TableBlock& rows)
      : reader_(reader),
        rows_(rows),
        slots_(reader.names_.size()),
        text_(block.text),
        cursor_(text_, reader.separator_, rows.storage),
        line_(block.first_line) {
    rows.numbers.resize(requests.size());
    rows.text.resize(requests.size());
    rows.lines.clear();
    rows.records.clear();
    rows.storage.clear();
    // Every row has a byte for each column.
    const std::size_t most_rows =
        std::min<std::size_t>(std::ranges::count(text_, '\n'), text_.size() / slots_.size()) + 1;
    for (std::size_t request = 0; request < requests.size(); ++request) {
      Slot& slot = slots_[requests[request].index];
      slot.type = requests[request].type;
      if (slot.type == ColumnType::text) {
        rows.text[request].resize(most_rows);
        slot.text = rows.text[request].data();
      } else {
        rows.numbers[request].resize(most_rows);
        slot.numbers = rows.numbers[request].data();
      }
    }
  }

  void run() {
    const CellFormat& format = reader_.format_;
    const bool has_fast_path = reader_.separator_ != ' ' && reader_.separator_ != format.decimal &&
                               std::ranges::none_of(format.missing, [&](const auto& word) {
                                 return parse_number(word, format).has_value();
                               });
    last_content_ = text_.data() + (text_.find_last_not_of('\n') + 1);
    while (!cursor_.done()) {
      const char* const start = cursor_.position();
      if (const char* end = has_fast_path ? read_bare_record(start) : nullptr) {
        cursor_.move_to(end);
        keep({start, end});
        ++line_;
      } else {
        read_any_record();
        line_ += std::count(start, cursor_.position(), '\n');
      }
    }
  }

 private:
  struct Slot {
    double* numbers = nullptr;
    std::string_view* text = nullptr;
    ColumnType type = ColumnType::unknown;
  };

  void keep(std::string_view record) {
    rows_.lines.push_back(line_);
    rows_.records.push_back(record);
  }

  // Returns the start of the next record, or null to give up.
  const char* read_bare_record(const char* at) const {
    const std::size_t row = rows_.lines.size();
    const char separator = reader_.separator_;
    const char decimal = reader_.format_.decimal;
    bool has_content = false;
    for (const Slot& slot : slots_) {
      const char ending = &slot == &slots_.back() ? '\n' : separator;
      const char* const start = at;
      if (slot.numbers != nullptr) {
        at = scan_short_decimal(start, decimal, slot.numbers[row]);
        if (at == nullptr || *at != ending) at = read_long_number(start, slot.numbers[row]);
        if (at == nullptr) return nullptr;
        has_content = true;
      } else {
        while (*at != separator && *at != '\n' && *at != '"') ++at;
        const std::string_view cell = trim_cell({start, at});
        has_content = has_content || !cell.empty();
        if (slot.text != nullptr) slot.text[row] = text_of(cell);
      }
      if (*at++ != ending) return nullptr;
    }
    return has_content ? at : nullptr;
  }

  const char* read_long_number(const char* start, double& value) const {
    if (reader_.format_.decimal != '.') return nullptr;
    const auto [stop, error] = parse_double(start, text_.data() + text_.size(), value);
    return error == std::errc() && stop[-1] != ')' ? stop : nullptr;
  }

  void read_any_record() {
    const char* const start = cursor_.position();
    cursor_.read_record(fields_);
    const std::string_view record(start, cursor_.position());
    const Location where{reader_.name(), line_, record.substr(0, record.find('\n'))};
    if (cursor_.fault() == FieldCursor::Fault::open_quote) {
      throw InputError(where, "a quoted field is never closed", "add the closing quote");
    }
    const std::uint64_t last_line = line_ + std::ranges::count(record, '\n') - 1;
    const std::string span =
        last_line == line_ ? "" : fmt::format(" (a quote here runs on to line {})", last_line);
    if (cursor_.fault() == FieldCursor::Fault::text_after_quote) {
      throw InputError(where, "text follows a closing quote" + span,
                       "double any quote that stands inside a quoted field");
    }
    while (fields_.size() > slots_.size() && fields_.back().empty()) fields_.pop_back();
    if (std::ranges::count(fields_, "") == std::ssize(fields_) &&
        (!reader_.keep_empty_rows_ || fields_.size() != slots_.size() || start >= last_content_)) {
      return;
    }
    if (fields_.size() != slots_.size()) {
      throw InputError(
          where,
          fmt::format("found {} fields, but the header has {}{}", fields_.size(), slots_.size(),
                      span),
          fields_.size() > slots_.size()
              ? "quote fields that contain the separator, or name the right one with --separator"
              : "remove the line if it is not a row of the table, or add the missing fields");
    }
    const std::size_t row = rows_.lines.size();
    for (std::size_t column = 0; column < slots_.size(); ++column) {
      const Slot& slot = slots_[column];
      if (slot.text != nullptr) slot.text[row] = text_of(fields_[column]);
      if (slot.numbers != nullptr) slot.numbers[row] = number_of(column);
    }
    if (last_line > line_ && holds_rows(record)) {
      throw InputError(
          where,
          fmt::format(
              "a quote opened here closes on line {}, and joins {} lines that look like rows",
              last_line, last_line - line_ + 1),
          "remove the quotes if they are stray, and otherwise the line breaks between them");
    }
    keep(record);
  }

  // Whether most of a record's lines would be rows, were its quotes plain text. Prose can have the
  // right number of commas by chance, so a row must also hold a number.
  [[nodiscard]] bool holds_rows(std::string_view record) const {
    const auto is_number = [&](std::string_view cell) {
      return parse_number(cell, reader_.format_).has_value();
    };
    std::string lines(record);
    std::erase(lines, '"');
    std::deque<std::string> storage;
    std::vector<std::string_view> cells;
    std::ptrdiff_t balance = 0;
    for (FieldCursor cursor(lines, reader_.separator_, storage); !cursor.done();) {
      cursor.read_record(cells);
      bool is_row = cells.size() == slots_.size() && std::ranges::any_of(cells, is_number);
      for (std::size_t column = 0; is_row && column < cells.size(); ++column) {
        const Slot& slot = slots_[column];
        is_row = slot.numbers == nullptr || read_cell(cells[column], slot.type, reader_.format_);
      }
      balance += is_row ? 1 : -1;
    }
    return balance > 0;
  }

  [[nodiscard]] std::string_view text_of(std::string_view cell) const {
    if (is_missing(cell, reader_.format_, false)) return {};
    if (reader_.format_.decimal == ',' && cell.find(',') != std::string_view::npos) {
      if (const auto number = parse_number(cell, reader_.format_)) {
        std::string& text = rows_.storage.emplace_back(cell);
        std::ranges::replace(text, ',', '.');
        if (text.find_first_not_of("-.0123456789") != std::string::npos ||
            cell.find('.') != std::string_view::npos) {
          text = fmt::format("{}", *number);
        }
        return text;
      }
    }
    return cell;
  }

  [[nodiscard]] double number_of(std::size_t column) const {
    const std::string_view cell = fields_[column];
    if (const auto number = read_cell(cell, slots_[column].type, reader_.format_)) return *number;
    throw InputError(
        {reader_.name(), line_},
        fmt::format("column '{}' holds {}, but has '{}' here", printable(reader_.names_[column]),
                    content_of(slots_[column].type), printable(cell)),
        hint_for_cell(cell));
  }

  const TableReader& reader_;
  TableBlock& rows_;
  std::vector<Slot> slots_;
  std::string_view text_;
  FieldCursor cursor_;
  std::uint64_t line_;
  const char* last_content_ = nullptr;
  std::vector<std::string_view> fields_;
};

void TableReader::parse(const TextBlock& block, std::span<const ColumnRequest> requests,
                        TableBlock& rows) const {
  Parser(*this, block, requests, rows).run();
}

}  // namespace suitei::io
