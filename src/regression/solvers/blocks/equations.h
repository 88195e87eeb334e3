#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "linalg/sparse_cholesky.h"
#include "regression/numerics.h"

namespace suitei::regression::detail {

/// Units of `width` weights each, all with one unknown covariance. In `(1 + t | g)` a unit is a
/// level of g, with width 2; in a smooth it is one basis function.
struct ScaledBlock {
  std::size_t width = 1;
  /// Unit by unit, rising within each.
  std::vector<std::uint32_t> columns{};
  /// Whether a few units, of width 1, may have variances of their own.
  bool may_stand_out = false;
  /// Whether the units are the basis functions of a curve, whose scale may have several peaks.
  bool is_curve = false;
  /// Whether its standard deviations have a prior with a heavier tail than the half-Cauchy.
  bool has_heavy_tail = false;

  [[nodiscard]] std::size_t units() const { return columns.size() / width; }
};

/// The normal equations of one response, which is the last column. Columns that have a prior are
/// standardised, so that a scale of 1 is as large as the noise.
struct Equations {
  Pattern pattern;
  /// The two parts of each double-double entry.
  std::vector<double> high;
  std::vector<double> low;
  /// The numbers of columns that are eliminated first, and that keep their places at the end.
  std::size_t leading = 0;
  std::size_t trailing = 0;

  std::vector<ScaledBlock> blocks;
  /// The columns that have a SlopePrior, and so a variance each.
  std::vector<std::uint32_t> slopes;
  /// The number of columns that have a flat prior. Under ml they are just before the response.
  std::size_t flat = 0;
  /// What the weak prior of the columns that are in no block adds to the log evidence.
  double log_plain_prior = 0;

  double observations = 0;
  /// The sum of the logs of the rows' precision weights.
  double log_precisions = 0;
  /// Sums of squared residuals below this are rounding.
  double floor = 0;
};

}  // namespace suitei::regression::detail
