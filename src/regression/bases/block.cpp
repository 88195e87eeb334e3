#include "regression/bases/block.h"

#include "linalg/kernels.h"

namespace suitei::regression::detail {

double* Block::plain(std::size_t column) {
  if (has_low_[column]) std::fill_n(values_.low[column], values_.columns(), 0.0);
  has_low_[column] = false;
  return values_.high[column];
}

WideRun Block::copy(std::size_t column, ConstWideRun from, std::size_t count) {
  const WideRun to = wide(column);
  if (to.high != from.high) {
    std::copy_n(from.high, count, to.high);
    std::copy_n(from.low, count, to.low);
  }
  return to;
}

void Block::shift(std::size_t column, double amount, std::size_t count) {
  if (subtract_shift(values_[column], amount, count)) has_low_[column] = true;
}

void Block::pad(std::size_t count) {
  for (std::size_t row = count; row % row_padding != 0; ++row) {
    for (std::size_t column = 0; column < values_.rows(); ++column) values_[column].set(row, 0);
  }
}

}  // namespace suitei::regression::detail
