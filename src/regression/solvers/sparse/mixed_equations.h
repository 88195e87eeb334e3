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

/// Henderson's mixed-model equations, (X'X + K) w = X'y, where K is the prior precision.
class System {
 public:
  explicit System(Equations equations);

  struct Solution {
    SparseCholesky factor;
    /// The least value of the squared residuals plus the penalty.
    double squares = 0;
    double log_prior_determinant = 0;

    /// log det(posterior precision) - log det(prior precision), without the last `skipped` columns.
    [[nodiscard]] double log_determinant_ratio(std::size_t skipped = 0) const {
      return factor.log_determinant(skipped) + log_prior_determinant;
    }
  };
  [[nodiscard]] Solution solve(const Variances& variances) const;

  /// Of X'X + K.
  [[nodiscard]] std::vector<double> diagonal(const Variances& variances) const;
  /// K w, and X'X w.
  [[nodiscard]] std::vector<double> prior_times(const Variances& variances,
                                                std::span<const double> weights) const;
  [[nodiscard]] std::vector<double> gram_times(std::span<const double> weights) const;

  /// |y - Xw|^2, in double-double.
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
  /// The length of Variances if no unit stands out.
  [[nodiscard]] std::size_t variance_count() const {
    return starts_.back() + equations_.slopes.size();
  }
  /// Whether `variances` has one of the two lengths that it may.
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
