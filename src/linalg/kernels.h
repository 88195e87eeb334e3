#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "linalg/matrix.h"

/// The SIMD loops of dense linear algebra.
namespace suitei::linalg {

/// Adds to the upper triangle of `gram` the dot products of the rows of `block`, over `count`
/// entries from `first`; both are multiples of row_padding. The error is about count / 2^107 of
/// the product of the rows' norms. Without `has_low`, the low parts are taken to be zero.
/// Only `rows` of `gram` change.
void add_gram(const WideMatrix& block, std::size_t first, std::size_t count, bool has_low,
              WideMatrix& gram, Indices rows = {0, SIZE_MAX});

/// y += scale * x.
void add_scaled(WideRun y, DoubleDouble scale, ConstWideRun x, std::size_t count);
void add_scaled(double* y, double scale, const double* x, std::size_t count);

/// y *= x, entry by entry.
void multiply_each(WideRun y, ConstWideRun x, std::size_t count);

/// product = x * y, entry by entry.
void multiply_each(double* product, const double* x, const double* y, std::size_t count);

/// y -= shift. Returns whether any low part of the result is not zero.
bool subtract_shift(WideRun y, DoubleDouble shift, std::size_t count);

[[nodiscard]] double dot(const double* x, const double* y, std::size_t count);

/// Widens the range to hold every x.
void cover(double& least, double& most, const double* x, std::size_t count);

/// For each k: the row at `sums + targets[k] * stride` += scales[k] * row k of `rows`. A row is
/// `width` high parts and then as many low ones.
void add_to_rows(double* sums, std::size_t stride, std::span<const std::uint32_t> targets,
                 ConstWideRun scales, const double* rows, std::size_t width);

/// Rows of a sparse matrix, each with its diagonal first and its other columns from `offset` on.
struct SparseRows {
  const std::size_t* starts;
  const std::uint32_t* columns;
  const double* values;
  std::size_t offset;
};

/// For each of the rows: top[i] = (right[i] - sum_j a_ij x[j]) / a_ii, and y[j] += a_ij top[i],
/// with j counted from the offset. No `right` means zero, and no `top` that it is not kept.
void pass_through(const SparseRows& a, Indices rows, const Matrix* right, const Matrix& x,
                  Matrix* top, Matrix& y);

/// (x, y) = (cosine * x - sine * y, sine * x + cosine * y).
void rotate(double* x, double* y, double cosine, double sine, std::size_t count);

/// target[i][j] -= sum of left[k][i] * right[k][j] over k in `depth`. The columns are widened to
/// multiples of row_padding.
void subtract_products(Matrix& target, Indices rows, Indices columns, const Matrix& left,
                       const Matrix& right, Indices depth);

[[nodiscard]] Matrix multiply(const Matrix& left, const Matrix& right);

}  // namespace suitei::linalg
