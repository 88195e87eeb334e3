#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regression/statistics/noise_sums.h"

namespace suitei::regression::detail {

/// The prior of one covariate's curve in the log variance, joined with that covariate's columns.
///
/// A number's curve is a line plus a random walk, both in the Normal scores of its knots, so
/// neither units nor a long tail matter. A category's levels are independent. Either has a mean of
/// zero over the rows, and one of a few sizes, which the posterior averages over by their evidence.
class CurvePrior {
 public:
  struct Posterior {
    /// Of the evidence for a curve over that for none.
    double log_ratio = 0;
    /// For each column, if there is a curve: its mean, and its mean square.
    std::vector<double> means{};
    std::vector<double> squares{};
  };

  /// The covariate's columns start at `first` in `products`.
  CurvePrior(const Covariate& covariate, const Matrix& products, std::size_t first);

  /// `scores` are the sums of w z r, for working residuals r of variance `dispersion` / w.
  [[nodiscard]] Posterior posterior(std::span<const double> scores, double dispersion) const;

  /// Each column's share of the rows.
  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }

 private:
  std::vector<double> shares_;
  /// Columns by independent standard Normal variables: the line's slope, then steps or levels.
  Matrix shapes_;
  /// Of those shapes, over the rows.
  Matrix gram_;
};

}  // namespace suitei::regression::detail
