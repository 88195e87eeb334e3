#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "regression/data/source.h"

namespace suitei::regression::detail {

/// Some of the rows, the same in every run, in memory that does not grow: those that stand out,
/// and others at random.
class RowSample {
 public:
  /// For each of some criteria, a score for each row of the chunk. Of those above zero, the
  /// highest are kept, up to the criterion's share of the sample. It may be null.
  using Scores = std::function<std::vector<std::vector<double>>(const Chunk&)>;

  RowSample(Source& source, std::span<const Input> inputs, std::size_t limit,
            std::span<const double> shares, const Scores& scores, const RunOptions& run);
  RowSample(const RowSample&) = delete;
  RowSample& operator=(const RowSample&) = delete;

  [[nodiscard]] const Table& table() const { return table_; }
  /// Empty for a column of text, and the reverse.
  [[nodiscard]] const std::vector<double>& numbers(std::size_t input) const {
    return numbers_[input];
  }
  [[nodiscard]] const Table::Text& text(std::size_t input) const { return text_[input]; }
  [[nodiscard]] std::size_t total_rows() const { return total_rows_; }

 private:
  std::vector<std::vector<double>> numbers_;
  std::vector<Table::Text> text_;
  Table table_;
  std::size_t total_rows_ = 0;
};

}  // namespace suitei::regression::detail
