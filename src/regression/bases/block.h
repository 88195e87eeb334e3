#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "regression/numerics.h"

namespace suitei::regression::detail {

/// The columns of a Layout for one slice of rows. Each column is a row of the matrix.
class Block {
 public:
  Block(std::size_t columns, std::size_t capacity)
      : values_(columns, capacity), has_low_(columns) {}

  /// For writing plain doubles; the low parts become zero.
  double* plain(std::size_t column);
  WideRun wide(std::size_t column) {
    has_low_[column] = true;
    return values_[column];
  }
  /// `from` may be the column itself.
  WideRun copy(std::size_t column, ConstWideRun from, std::size_t count);
  /// Subtracts exactly.
  void shift(std::size_t column, double amount, std::size_t count);
  /// Zeroes what follows `count` rows, up to a whole vector.
  void pad(std::size_t count);

  [[nodiscard]] const WideMatrix& values() const { return values_; }
  [[nodiscard]] bool has_low() const { return std::ranges::count(has_low_, true) > 0; }

 private:
  WideMatrix values_;
  std::vector<bool> has_low_;
};

}  // namespace suitei::regression::detail
