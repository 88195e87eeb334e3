#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "linalg/matrix.h"

namespace suitei::linalg {

/// A Cholesky factor in double-double: R'R = A for the leading columns of A. A column that depends
/// on earlier ones is dropped, and its row of R is zero. Further columns of A, the responses, are
/// carried along as R^-T A.
class Cholesky {
 public:
  Cholesky() = default;

  /// Reads the upper triangle of `a`. There is a tolerance for each leading column: it is dropped
  /// if its pivot is no larger, or once `max_rank` columns are kept.
  Cholesky(const WideMatrix& a, std::span<const double> tolerances,
           std::size_t max_rank = SIZE_MAX);

  /// From R itself.
  explicit Cholesky(WideMatrix r) : r_(std::move(r)) {}

  [[nodiscard]] static Cholesky diagonal(std::span<const DoubleDouble> squares);

  [[nodiscard]] std::size_t size() const { return r_.rows(); }
  [[nodiscard]] std::size_t rank() const;
  [[nodiscard]] bool is_kept(std::size_t column) const { return r_.high[column][column] != 0; }
  [[nodiscard]] ConstWideRun operator[](std::size_t row) const { return r_[row]; }

  /// log det(A), over the kept columns.
  [[nodiscard]] double log_determinant() const;

  /// What is left of a response's sum of squares.
  [[nodiscard]] DoubleDouble residual(std::size_t response) const { return residuals_[response]; }

  /// The least-squares weights of a response; zero for the dropped columns.
  [[nodiscard]] WideVector solve(std::size_t response) const;
  /// The x with R x = `right`, likewise.
  [[nodiscard]] WideVector solve(WideVector right) const;

  /// Replaces each of the first `count` columns x of `vectors` by R^-T x. The row of a dropped
  /// column is left holding the part of x that the kept columns do not explain.
  void whiten(WideMatrix& vectors, std::size_t count) const;

  /// a += scale * R'R, in the upper triangle.
  void add_square_to(WideMatrix& a, DoubleDouble scale) const;

  /// Changes variables so that the first weight stands for w[0] + centres . w.
  void centre(std::span<const DoubleDouble> centres);

 private:
  WideMatrix r_;
  WideVector residuals_;
};

}  // namespace suitei::linalg
