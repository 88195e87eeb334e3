#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "linalg/sparse_cholesky.h"
#include "regression/numerics.h"

/// Blocks of weights whose Normal priors have unknown scales. A factor, a group term and a smooth
/// are each one block here, and nothing in this folder knows which.
namespace suitei::regression::detail {

/// Units of `width` weights each, all with one unknown covariance.
struct ScaledBlock {
  std::size_t width = 1;
  /// Unit by unit, rising within each.
  std::vector<std::uint32_t> columns{};
  /// Whether a few units, of width 1, may have variances of their own.
  bool may_stand_out = false;

  [[nodiscard]] std::size_t units() const { return columns.size() / width; }
};

/// The normal equations of one response, which is the last column. Columns that have a prior are
/// standardised, so that a scale of 1 is as large as the noise.
struct Equations {
  Pattern pattern;
  /// The two parts of each double-double entry.
  std::vector<double> high;
  std::vector<double> low;
  /// As for Elimination.
  std::size_t leading = 0;
  std::size_t trailing = 0;

  std::vector<ScaledBlock> blocks;
  /// Columns with a variance each.
  std::vector<std::uint32_t> slopes;
  /// The columns just before the response that have a flat prior.
  std::size_t flat = 0;

  double observations = 0;
  double log_precisions = 0;
  /// Sums of squared residuals below this are rounding.
  double floor = 0;
};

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

  /// Of the columns, whatever their priors.
  [[nodiscard]] std::size_t rank() const;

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
