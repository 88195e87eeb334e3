#pragma once

#include <cstddef>
#include <vector>

#include "base/memory.h"
#include "linalg/double_double.h"

namespace suitei::linalg {

/// The kernels work on whole vectors of up to this many doubles.
inline constexpr std::size_t row_padding = 8;

/// From `begin` up to `end`.
struct Indices {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// Row-major, with aligned rows that are padded with zeros.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns)
      // An odd number of cache lines keeps the rows from competing for one cache set.
      : rows_(rows),
        columns_(columns),
        stride_(round_up(columns, row_padding) | row_padding),
        values_(rows * stride_) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  double* operator[](std::size_t row) { return values_.data() + row * stride_; }
  const double* operator[](std::size_t row) const { return values_.data() + row * stride_; }

  [[nodiscard]] Matrix transposed() const {
    Matrix result(columns_, rows_);
    for (std::size_t i = 0; i < rows_; ++i) {
      for (std::size_t j = 0; j < columns_; ++j) result[j][i] = (*this)[i][j];
    }
    return result;
  }

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  AlignedVector<double> values_;
};

/// A run of double-double numbers, with the two parts apart so that they load as vectors.
template <class Number>
struct SplitRun {
  Number* high;
  Number* low;

  [[nodiscard]] DoubleDouble operator[](std::size_t index) const {
    return {high[index], low[index]};
  }
  void set(std::size_t index, DoubleDouble value) const {
    high[index] = value.high;
    low[index] = value.low;
  }
  [[nodiscard]] SplitRun from(std::size_t index) const { return {high + index, low + index}; }
  operator SplitRun<const double>() const { return {high, low}; }  // NOLINT(*-explicit-*)
};

using WideRun = SplitRun<double>;
using ConstWideRun = SplitRun<const double>;
using WideVector = std::vector<DoubleDouble>;

/// A matrix of double-double numbers.
struct WideMatrix {
  Matrix high;
  Matrix low;

  WideMatrix() = default;
  WideMatrix(std::size_t rows, std::size_t columns) : high(rows, columns), low(rows, columns) {}

  [[nodiscard]] std::size_t rows() const { return high.rows(); }
  [[nodiscard]] std::size_t columns() const { return high.columns(); }
  WideRun operator[](std::size_t row) { return {high[row], low[row]}; }
  ConstWideRun operator[](std::size_t row) const { return {high[row], low[row]}; }

  /// Of a symmetric matrix that keeps only its upper triangle.
  [[nodiscard]] DoubleDouble symmetric(std::size_t i, std::size_t j) const {
    return i <= j ? (*this)[i][j] : (*this)[j][i];
  }
};

}  // namespace suitei::linalg
