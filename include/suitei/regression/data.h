#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "suitei/warning.h"

namespace suitei::regression {

namespace detail {
class Source;
}

/// Named columns in memory. Numbers and category codes are viewed, not copied, and must outlive
/// the table. Strides count elements, not bytes, and may be negative. NaN is a missing number.
class Table {
 public:
  struct Categories {
    std::span<const std::int32_t> codes;  ///< Indices into `levels`; negative is missing.
    std::vector<std::string> levels;
  };

  /// An empty entry is missing. If all the others are dates, or true and false, that is what the
  /// column holds; otherwise they are categories.
  using Text = std::vector<std::string>;

  /// What a column's storage does not say.
  enum class Meaning : std::uint8_t {
    as_stored,
    logical,  ///< Numbers that are 0 for false and 1 for true.
    days,     ///< Numbers that count from 1970.
    seconds,  ///< The same.
    ordered,  ///< Categories whose levels stand in their order; the first is the reference.
    text,     ///< Categories that only store strings compactly, and are read like Text.
    numbers,  ///< Strings that spell numbers, such as identifiers too long for a double.
  };

  struct Column {
    std::string name;
    std::variant<const double*, const float*, Categories, Text> values;
    std::ptrdiff_t stride = 1;
    Meaning meaning = Meaning::as_stored;
  };

  explicit Table(std::size_t rows = 0) : rows_(rows) {}

  /// Each throws InvalidArgument if the length is not rows() or a code has no level.
  Table& add(std::string name, std::span<const double> values);
  Table& add(std::string name, const double* first, std::ptrdiff_t stride);
  Table& add(std::string name, const float* first, std::ptrdiff_t stride);
  Table& add(std::string name, Categories values);
  Table& add(std::string name, Text values);

  /// Gives the last column a meaning: `table.add("when", times).as(Table::Meaning::seconds)`.
  Table& as(Meaning meaning);

  /// Adds the columns of a dense matrix of double or float, one for each name.
  template <typename Number>
  Table& add_matrix(const std::vector<std::string>& names, const Number* first,
                    std::ptrdiff_t row_stride, std::ptrdiff_t column_stride = 1) {
    std::ptrdiff_t offset = 0;
    for (const std::string& name : names) {
      add(name, rows_ == 0 ? first : first + offset, row_stride);
      offset += column_stride;
    }
    return *this;
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

 private:
  std::size_t rows_;
  std::vector<Column> columns_;
};

/// A delimited text file with a header, possibly gzipped; "-" is standard input.
struct CsvFile {
  std::filesystem::path path{};
  std::string encoding = "UTF-8";

  /// By default the header decides among comma, semicolon, tab, bar and runs of spaces.
  std::optional<char> separator{};

  /// '.' or ','. By default the first rows decide, and an ambiguous number is refused.
  std::optional<char> decimal{};

  /// Spellings of a missing value besides the usual ones (empty, NA, NaN, N/A, null, ?).
  std::vector<std::string> missing{};

  /// The table as UTF-8 text, if the caller has converted the file from another format. Nothing is
  /// then read from `path`, which names it in messages.
  std::optional<std::string> contents{};

  /// For the library's own use: a pipe that has been opened and copied, to be read again.
  std::shared_ptr<detail::Source> spooled{};
};

/// The rows given to a call: either of the above converts to it. A table is held by reference.
using Data = std::variant<std::reference_wrapper<const Table>, CsvFile>;

/// How a pass over the rows is run. Neither field changes a result beyond its last bit.
struct RunOptions {
  /// Zero uses every core available to the process.
  int threads = 0;

  /// Called now and then, on the calling thread, with the number of rows read so far. To cancel,
  /// throw: the exception passes through to the caller.
  std::function<void(std::uint64_t rows)> on_progress{};
};

using suitei::Warning;

}  // namespace suitei::regression
