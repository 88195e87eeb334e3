#pragma once

#include <span>

#include "linalg/sparse_cholesky.h"

namespace suitei::linalg {

struct SparseSolution {
  Matrix x;
  /// B - A X, for the rows after the leading ones; theirs is zero.
  Matrix residuals;
  bool converged = false;
};

/// Solves A X = B for a sparse A that may be singular, until x'Ax is good to about 1e-18. Its first
/// `leading` rows must be unconnected, and its last, as for Elimination, stands for B.
///
/// Those rows are eliminated exactly, and conjugate gradients solve for the rest. A well connected
/// graph takes a few steps. A poorly connected one would take thousands, but its Cholesky factor is
/// sparse, and becomes the preconditioner.
[[nodiscard]] SparseSolution solve_semidefinite(const Pattern& pattern,
                                                std::span<const double> values, std::size_t leading,
                                                const Matrix& right);

}  // namespace suitei::linalg
