#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "linalg/sparse_cholesky.h"
#include "regression/numerics.h"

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
  /// The number of columns that have a flat prior. Under ml they are just before the response.
  std::size_t flat = 0;
  /// What the weak prior of the columns that are in no block adds to the log evidence.
  double log_plain_prior = 0;

  double observations = 0;
  double log_precisions = 0;
  /// Sums of squared residuals below this are rounding.
  double floor = 0;
};

}  // namespace suitei::regression::detail
