#pragma once

#include <functional>
#include <span>

#include "regression/numerics.h"

/// Functions of symmetric matrices.
namespace suitei::regression::detail {

/// Q f(L) Q', where Q L Q' is the eigendecomposition of `matrix`.
[[nodiscard]] Matrix map_eigenvalues(const Matrix& matrix, const std::function<double(double)>& f);

/// T M T' in double-double. M need only have its upper triangle.
[[nodiscard]] WideMatrix congruence(const WideMatrix& t, const WideMatrix& m);

[[nodiscard]] WideMatrix widened(Matrix matrix);
[[nodiscard]] WideMatrix transposed(const WideMatrix& matrix);
/// Skips the zeros of `left`.
[[nodiscard]] WideMatrix wide_product(const WideMatrix& left, const WideMatrix& right);

/// sum += scale * matrix.
void add_matrix(Matrix& sum, double scale, const Matrix& matrix);
/// Adds weight * z z' for each column z of `vectors`.
void add_outer_products(Matrix& sum, const Matrix& vectors, std::span<const double> weights);

}  // namespace suitei::regression::detail
