#pragma once

#include "linalg/matrix.h"

/// Factorisations in plain doubles, blocked so that nearly all their work is matrix products.
namespace suitei::linalg {

/// Replaces the upper triangle of `a` by the R with R'R = A, leaving scratch below it. Returns
/// false if a pivot is not positive. The last pivot is allowed to be: it is left as it is, without
/// its root, since it is the residual sum of squares when the last column is a response.
[[nodiscard]] bool factor_bordered(Matrix& a);

/// The inverse of the leading `size` rows and columns of an upper triangle.
[[nodiscard]] Matrix invert_upper(const Matrix& r, std::size_t size);

}  // namespace suitei::linalg
