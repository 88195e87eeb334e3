#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "linalg/sparse_cholesky.h"
#include "regression/numerics.h"

namespace suitei::regression::detail {

/// What becomes of a solution when the prior variance of one block of m weights changes. It costs
/// a factorisation of order m, however large the system is.
///
/// Let C be the block's part of A^-1, w its weights, and d the change in its prior precision. By
/// the matrix determinant lemma and Woodbury's identity, det A is multiplied by det(I + d C), and
/// the penalised residual sum of squares grows by d w' (I + d C)^-1 w.
class BlockUpdate {
 public:
  /// `inverse` is the inverted factor of A, and `weights` its solution. `columns` must be trailing
  /// ones. The determinant leaves out the last `skipped` columns.
  BlockUpdate(const SparseCholesky& inverse, std::span<const double> weights,
              std::span<const std::uint32_t> columns, double variance, std::size_t skipped);

  struct Change {
    double squares;
    /// In log det A - log det K.
    double log_determinant_ratio;
  };
  /// NaN if rounding leaves I + d C indefinite.
  [[nodiscard]] Change to(double variance) const;

 private:
  double variance_;
  std::vector<double> weights_;
  Matrix covariance_;
  /// C for the system without its skipped columns; empty if there are none.
  Matrix conditional_covariance_;
};

}  // namespace suitei::regression::detail
