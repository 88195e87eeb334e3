#include "regression/noise/symmetric.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/kernels.h"
#include "linalg/orthogonalize.h"
#include "linalg/workers.h"

namespace suitei::regression::detail {

// Adding a multiple of the identity makes the matrix positive definite, so that its singular
// vectors are its eigenvectors.
Matrix map_eigenvalues(const Matrix& matrix, const std::function<double(double)>& f) {
  const std::size_t size = matrix.rows();
  double squares = 0;
  for (std::size_t i = 0; i < size; ++i) squares += dot(matrix[i], matrix[i], size);
  const double shift = squares > 0 ? 2 * std::sqrt(squares) : 1;
  Matrix vectors = matrix;
  for (std::size_t i = 0; i < size; ++i) vectors[i][i] += shift;
  orthogonalize_rows(vectors, size);
  Matrix scaled(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    const double length = std::sqrt(dot(vectors[i], vectors[i], size));
    add_scaled(scaled[i], f(length - shift) / length / length, vectors[i], size);
  }
  return multiply(vectors.transposed(), scaled);
}

WideMatrix congruence(const WideMatrix& t, const WideMatrix& m) {
  WideMatrix whole = m;
  for (std::size_t i = 0; i < m.rows(); ++i) {
    for (std::size_t j = 0; j < i; ++j) whole[i].set(j, m[j][i]);
  }
  return wide_product(t, transposed(wide_product(t, whole)));
}

WideMatrix widened(Matrix matrix) {
  WideMatrix result;
  result.low = Matrix(matrix.rows(), matrix.columns());
  result.high = std::move(matrix);
  return result;
}

WideMatrix transposed(const WideMatrix& matrix) {
  WideMatrix result;
  result.high = matrix.high.transposed();
  result.low = matrix.low.transposed();
  return result;
}

WideMatrix wide_product(const WideMatrix& left, const WideMatrix& right) {
  WideMatrix product(left.rows(), right.columns());
  for (std::size_t i = 0; i < left.rows(); ++i) {
    for (std::size_t k = 0; k < left.columns(); ++k) {
      if (left.high[i][k] != 0) add_scaled(product[i], left[i][k], right[k], right.columns());
    }
    Workers::poll();
  }
  return product;
}

void add_matrix(Matrix& sum, double scale, const Matrix& matrix) {
  for (std::size_t i = 0; i < matrix.rows(); ++i)
    add_scaled(sum[i], scale, matrix[i], matrix.columns());
}

void add_outer_products(Matrix& sum, const Matrix& vectors, std::span<const double> weights) {
  Matrix weighted = vectors.transposed();
  for (std::size_t row = 0; row < weighted.rows(); ++row) {
    for (double& value : std::span(weighted[row], weighted.columns())) value *= weights[row];
  }
  add_matrix(sum, 1, multiply(vectors, weighted));
}

}  // namespace suitei::regression::detail
