#pragma once

#include "linalg/matrix.h"

/// Factorisations in plain doubles, blocked so that nearly all their work is matrix products.
///
/// They are not Eigen's because those products are chosen for the processor at run time, use the
/// fit's threads and can be interrupted. Eigen is limited to the instructions that the build
/// assumes: on one thread with AVX2, its LLT took 1.7 times as long at 100 rows, and 2.1 at 1,100.
namespace suitei::linalg {

/// Replaces the upper triangle of `a` by the R with R'R = A, leaving scratch below it. Returns
/// false if a pivot is not positive. The last pivot is allowed to be: it is left as it is, without
/// its root, since it is the residual sum of squares when the last column is a response.
[[nodiscard]] bool factor_bordered(Matrix& a);

/// The inverse of the leading `size` rows and columns of an upper triangle.
[[nodiscard]] Matrix invert_upper(const Matrix& r, std::size_t size);

}  // namespace suitei::linalg
