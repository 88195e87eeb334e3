#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "regression/noise/variance_function.h"

namespace suitei::regression::detail {

/// The residuals of some rows, and what their size may depend on.
struct SquaredResiduals {
  /// For each row: its observations times 1 - h, and its precision times e^2 / (1 - h), for a
  /// residual e and a leverage h. The mean of the latter is the row's noise variance.
  std::vector<double> weights;
  std::vector<double> squares;
  /// How many rows each of these stands for, which `weights` includes.
  double expansion = 1;
  /// Without their knots, and for each the rows' values. The fitted value comes first.
  std::vector<Covariate> covariates;
  std::vector<std::vector<double>> values;
};

/// A gamma regression of the squared residuals with a log link: an additive model of the log
/// variance, as in Aitkin (1987), with a spike-and-slab prior on each covariate's curve. It is a
/// quasi-likelihood, whose dispersion is estimated, so heavy tails do not pass for uneven noise.
class VarianceRegression {
 public:
  /// Places the knots, and weighs each covariate by itself. `earlier` stand for more rows.
  VarianceRegression(SquaredResiduals rows, std::vector<const VarianceSums*> earlier);

  /// Whether the evidence favours noise that depends on something.
  [[nodiscard]] bool finds_uneven() const;

  /// The residual degrees of freedom of all the rows; zero if every residual is.
  [[nodiscard]] double free_weight() const { return free_weight_; }

  /// The variance of a squared residual over its squared mean, which is 2 for even Normal noise.
  [[nodiscard]] double dispersion() const { return dispersion_; }

  /// Fits the covariates of highest evidence together. The sums include the earlier ones.
  [[nodiscard]] std::pair<VarianceFunction, VarianceSums> fit() const;

 private:
  struct Candidate {
    /// Among the rows' covariates.
    std::size_t place;
    /// The log of its prior probability times its ratio of evidences.
    double log_odds;
  };

  SquaredResiduals rows_;
  std::vector<const VarianceSums*> earlier_;
  /// Of all the rows' squared residuals.
  double mean_square_ = 0;
  double free_weight_ = 0;
  double dispersion_ = 2;
  /// The best first.
  std::vector<Candidate> candidates_;
};

}  // namespace suitei::regression::detail
