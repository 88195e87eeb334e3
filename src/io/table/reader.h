#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/cells.h"
#include "io/text/text_reader.h"

namespace suitei::io {

struct TableOptions {
  std::optional<char> separator{};
  std::optional<char> decimal{};
  std::vector<std::string> missing{};
  /// The header is the first row that has all these names, which lets a title stand above it.
  std::vector<std::string> expected_names{};
  /// Whether a row of empty cells is a row.
  bool keep_empty_rows = false;
};

enum class ColumnType : std::uint8_t { unknown, number, text };

struct ColumnRequest {
  std::size_t index = 0;
  bool as_text = false;
};

/// The requested columns of some rows. Its views point into the TextBlock it was parsed from.
struct TableBlock {
  /// One of the two is filled for each request. Missing cells are NaN or empty.
  std::vector<std::vector<double>> numbers;
  std::vector<std::vector<std::string_view>> text;
  std::vector<std::uint64_t> lines;
  /// Each row as it stands in the file, with its line end.
  std::vector<std::string_view> records;
  std::deque<std::string> storage;
};

/// Reads a delimited file in blocks. read() is cheap and serial; parse() may run on many threads.
class TableReader {
 public:
  TableReader(TextReader text, const TableOptions& options);

  [[nodiscard]] const std::string& name() const { return text_.name(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] const CellFormat& format() const { return format_; }

  /// What was assumed about the file that its owner may not expect.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  /// Judged from the first rows. Numbers with a few stray words are numbers, so that parse()
  /// reports the words.
  [[nodiscard]] ColumnType type_of(std::size_t column) const;

  /// The next block of whole records. Returns false at the end.
  bool read(TextBlock& block);

  void parse(const TextBlock& block, std::span<const ColumnRequest> requests,
             TableBlock& rows) const;

 private:
  class Parser;

  void read_header(const TableOptions& options);
  void take_sample();
  void choose_decimal(const TableOptions& options);
  void complete_records(TextBlock& block);
  [[nodiscard]] bool may_continue(std::string_view text) const;

  TextReader text_;
  std::vector<std::string> names_;
  char separator_ = ',';
  CellFormat format_;
  bool keep_empty_rows_;
  std::vector<std::string> notes_;
  TextBlock first_block_;
  /// The cells of the first rows, by column.
  std::vector<std::vector<std::string>> sample_;
};

}  // namespace suitei::io
