#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "regression/solvers/blocks/equations.h"

/// Blocks of weights whose Normal priors have unknown scales. A factor, a group term and a smooth
/// are each one block here, and nothing in this folder knows which.
namespace suitei::regression::detail {

/// A prior, relative to the noise variance: each block's covariance, row by row, and then each
/// slope's variance. If some units stand out, there follows a variance for each of those that may.
using Variances = std::vector<double>;

class System {
 public:
  explicit System(Equations equations);

  struct Solution {
    SparseCholesky factor;
    /// The least value of the squared residuals plus the penalty.
    double squares = 0;
    double log_prior_determinant = 0;

    /// log det(posterior precision) - log det(prior precision), as for SparseCholesky.
    [[nodiscard]] double log_determinant_ratio(std::size_t skipped = 0) const {
      return factor.log_determinant(skipped) + log_prior_determinant;
    }
  };
  [[nodiscard]] Solution solve(const Variances& variances) const;

  /// In double-double.
  [[nodiscard]] double residual_squares(std::span<const double> weights) const;

  [[nodiscard]] const Equations& equations() const { return equations_; }
  [[nodiscard]] const Elimination& plan() const { return plan_; }
  /// Without the response.
  [[nodiscard]] std::size_t columns() const { return plan_.size() - 1; }
  /// The observations, less one for each flat column.
  [[nodiscard]] double count() const {
    return equations_.observations - static_cast<double>(equations_.flat);
  }
  /// Where a block starts in Variances; the slopes come after the last.
  [[nodiscard]] std::size_t start_of(std::size_t block) const { return starts_[block]; }
  /// Without the units' own.
  [[nodiscard]] std::size_t variance_count() const {
    return starts_.back() + equations_.slopes.size();
  }
  [[nodiscard]] bool suits(const Variances& variances) const;

 private:
  /// Calls visit(i, j, precision) for the upper triangle, and returns log det(covariance).
  template <class Visit>
  double for_each_precision(const Variances& variances, Visit visit) const;

  Equations equations_;
  Elimination plan_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace suitei::regression::detail
