#pragma once

#include <cstddef>

#include "linalg/matrix.h"

/// The SIMD loops of dense linear algebra.
namespace suitei::linalg {

/// Adds to the upper triangle of `gram` the dot products of the rows of `block`, over `count`
/// entries from `first`; both are multiples of row_padding. The error is about count / 2^107 of
/// the product of the rows' norms. Without `has_low`, the low parts are taken to be zero.
void add_gram(const WideMatrix& block, std::size_t first, std::size_t count, bool has_low,
              WideMatrix& gram);

/// y += scale * x.
void add_scaled(WideRun y, DoubleDouble scale, ConstWideRun x, std::size_t count);
void add_scaled(double* y, double scale, const double* x, std::size_t count);

/// y *= x, entry by entry.
void multiply_each(WideRun y, ConstWideRun x, std::size_t count);

/// y -= shift. Returns whether any low part of the result is not zero.
bool subtract_shift(WideRun y, DoubleDouble shift, std::size_t count);

[[nodiscard]] double dot(const double* x, const double* y, std::size_t count);

/// (x, y) = (cosine * x - sine * y, sine * x + cosine * y).
void rotate(double* x, double* y, double cosine, double sine, std::size_t count);

[[nodiscard]] Matrix multiply(const Matrix& left, const Matrix& right);

}  // namespace suitei::linalg
