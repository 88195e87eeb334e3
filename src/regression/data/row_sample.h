#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regression/bases/basis.h"
#include "suitei/regression/data.h"

namespace suitei::regression::detail {

/// Some of the rows, chosen at random but the same in every run, in memory that does not grow.
class RowSample {
 public:
  RowSample(const Data& data, std::span<const Input> inputs, std::size_t limit,
            const RunOptions& run);
  RowSample(const RowSample&) = delete;
  RowSample& operator=(const RowSample&) = delete;

  [[nodiscard]] const Table& table() const { return table_; }
  /// Empty for a column of text.
  [[nodiscard]] const std::vector<double>& numbers(std::size_t input) const {
    return numbers_[input];
  }
  [[nodiscard]] std::size_t total_rows() const { return total_rows_; }

 private:
  std::vector<std::vector<double>> numbers_;
  Table table_;
  std::size_t total_rows_ = 0;
};

}  // namespace suitei::regression::detail
