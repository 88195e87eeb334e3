#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/column_type.h"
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

struct ColumnRequest {
  std::size_t index = 0;
  ColumnType type = ColumnType::number;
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

  /// Judged from the first rows.
  [[nodiscard]] ColumnSketch sketch(std::size_t column) const {
    return sketch_cells(sample_[column], format_);
  }
  /// Cheaper: by the first value alone.
  [[nodiscard]] ColumnType first_type(std::size_t column) const {
    return sketch_cells(std::span(sample_[column]).first(sample_[column].empty() ? 0 : 1), format_)
        .type;
  }
  /// If the first rows have no value in the column, reads ahead to some that do. Call it before
  /// read().
  void find_values(std::size_t column);

  /// The next block of whole records. Returns false at the end.
  bool read(TextBlock& block);

  void parse(const TextBlock& block, std::span<const ColumnRequest> requests,
             TableBlock& rows) const;

 private:
  class Parser;

  void read_header(const TableOptions& options);
  void take_sample(const TextBlock& block, std::size_t most_rows);
  bool read_on(TextBlock& block);
  void choose_decimal(const TableOptions& options);
  void complete_records(TextBlock& block);
  [[nodiscard]] bool ends_in_quote(std::string_view text) const;

  TextReader text_;
  std::vector<std::string> names_;
  char separator_ = ',';
  CellFormat format_;
  bool keep_empty_rows_;
  std::vector<std::string> notes_;
  /// Read, but not yet handed out.
  std::deque<TextBlock> ahead_{1};
  std::size_t bytes_ahead_ = 0;
  /// The first cells of each column that are not missing.
  std::vector<std::vector<std::string>> sample_;
};

}  // namespace suitei::io
