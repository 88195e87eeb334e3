#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/reader.h"
#include "regression/bases/basis.h"
#include "suitei/regression/data.h"

namespace suitei::regression::detail {

/// One of the pointers is set.
struct ColumnView {
  const double* doubles = nullptr;
  const float* floats = nullptr;
  std::ptrdiff_t stride = 1;
  /// An empty entry is missing.
  const std::string_view* text = nullptr;

  [[nodiscard]] double number(std::size_t row) const {
    const std::ptrdiff_t at = static_cast<std::ptrdiff_t>(row) * stride;
    return doubles != nullptr ? doubles[at] : floats[at];
  }
  [[nodiscard]] bool is_numeric() const { return doubles != nullptr || floats != nullptr; }
};

/// Some thousands of rows, with a column for each input that was asked for.
struct Chunk {
  std::size_t rows = 0;
  std::vector<ColumnView> columns;

  /// From a file: its name, and each row's line number and text.
  std::string_view file;
  std::span<const std::uint64_t> lines;
  std::span<const std::string_view> records;
  /// Counted from 0. In a file it counts lines, from the first after the header.
  std::size_t first_row = 0;

  /// Throws InputError, saying where the row is.
  [[noreturn]] void refuse(std::size_t row, std::string_view message, std::string_view hint) const;
};

/// Chunks go to `slots` workers in turn, so each worker sees the same rows in every run.
struct Scan {
  std::vector<Input> inputs;
  std::size_t slots = 1;
  /// Runs on any thread, but never twice at once for one slot.
  std::function<void(std::size_t slot, const Chunk&)> visit;
  /// If set, runs on the calling thread after each visit, in the order of the rows.
  std::function<void(std::size_t slot)> collect{};

  [[nodiscard]] int threads(const RunOptions& run) const;
};

/// Enough slots to keep the threads busy, if each needs `bytes_each` of its own.
[[nodiscard]] std::size_t choose_slots(const RunOptions& run, double bytes_each = 0);

/// A table or a file, opened.
class Source {
 public:
  /// `expected` names help to find a file's header.
  [[nodiscard]] static std::shared_ptr<Source> open(const Data& data,
                                                    std::vector<std::string> expected,
                                                    bool keep_empty_rows = false);
  virtual ~Source() = default;

  [[nodiscard]] virtual const std::vector<std::string>& names() const = 0;
  [[nodiscard]] virtual io::ColumnSketch sketch(std::size_t column) = 0;
  /// Complete after a scan.
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }
  /// Zero unless it is known before a scan.
  [[nodiscard]] virtual std::size_t known_rows() const { return 0; }
  /// Null for a table.
  [[nodiscard]] virtual const io::TableReader* reader() const { return nullptr; }

  /// One pass over all the rows. A second needs is_repeatable(), or spool() before the first.
  virtual void scan(const Scan& scan, const RunOptions& run) = 0;
  /// Copies what is left of a pipe to a temporary file.
  virtual void spool() {}

  /// Throws InputError if there is no such column, or more than one.
  [[nodiscard]] std::size_t index_of(const std::string& name) const;

 protected:
  /// The column of each input.
  [[nodiscard]] std::vector<std::size_t> locate(std::span<const Input> inputs) const;
  /// Once for each message.
  void warn(Warning warning);
  /// The type in which to read a column that holds `found`, or text.
  [[nodiscard]] io::ColumnType reading_of(const Input& input, io::ColumnType found);

 private:
  std::vector<Warning> warnings_;
};

/// False for a pipe, unless it is spooled.
[[nodiscard]] bool is_repeatable(const Data& data);

/// `data` or, for a pipe that `source` has opened and not yet scanned, its spooled copy.
[[nodiscard]] Data repeatable(const Data& data, const std::shared_ptr<Source>& source);

[[nodiscard]] std::vector<std::string> names_of(std::span<const Input> inputs);

/// For Source::open().
[[nodiscard]] std::unique_ptr<Source> open_table(const Table& table);
[[nodiscard]] std::unique_ptr<Source> open_file(const CsvFile& file, io::TableOptions options);

}  // namespace suitei::regression::detail
