#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "regression/noise/coefficient_axes.h"
#include "regression/noise/variance_function.h"

namespace suitei::regression::detail {

/// How uneven or correlated noise changes the error of a linear form.
struct ErrorChange {
  /// The form's variance along the sandwich's axes were the noise even, and what the sandwich adds
  /// to that, which may be negative. Both are over the noise variance.
  double covered = 0;
  double added = 0;
  /// One over the degrees of freedom of the new variance.
  double inverse_df = 0;
};

/// The covariance of the coefficients by a sandwich estimate, as a change to their posterior's.
/// Along the axes that is the identity, of which the rows' noise makes B, the sum of z z', and the
/// priors make the rest. The sandwich replaces B by A, the same sum with each row's own variance.
class SandwichCovariance {
 public:
  SandwichCovariance(CoefficientAxes axes, const SandwichSums& sums);

  [[nodiscard]] std::vector<ErrorChange> changes(const LinearForms& forms) const;
  /// What is added to the forms' covariance, over the noise variance.
  [[nodiscard]] Matrix added_covariance(const LinearForms& forms) const;
  /// Gives draws from the posterior this covariance. `forms` and `means` are of all coefficients.
  void adjust(const LinearForms& forms, const std::vector<double>& means, Draws& draws) const;

  /// Whether the sums all but lack some direction, as when a sample misses a rare level.
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }

 private:
  CoefficientAxes axes_;
  /// A - B.
  Matrix added_;
  std::vector<double> inverse_df_;
  bool has_gaps_ = false;
};

/// What a bayes fit makes of the noise of one response.
struct NoiseModel {
  /// Set if the noise is uneven.
  std::optional<VarianceFunction> variance{};
  /// Set if it is uneven, or if robust errors were asked for.
  std::optional<SandwichCovariance> covariance{};
  /// What both were made from. Even noise has these only once it has been saved.
  std::optional<NoiseSums> sums{};
};

/// Applies changes of variance to the intervals of one posterior. Each thread needs its own.
class IntervalAdjuster {
 public:
  /// `coverage` is what the spreads were made with, or null if they have no intervals.
  IntervalAdjuster(const Posterior& posterior, const Projection::Coverage* coverage);

  /// Adds `added` times the noise variance. If `inverse_df` means fewer degrees of freedom than the
  /// posterior has, the interval is that of a t law with those.
  void adjust(Projection::Spread& spread, double added, double inverse_df);

  [[nodiscard]] double noise_variance() const { return noise_variance_; }

 private:
  [[nodiscard]] double half_width(double inverse_df);

  double df_;
  double noise_variance_;
  const Projection::Coverage* coverage_;
  /// The logs of t quantiles, at even steps of one over the degrees of freedom; NaN until needed.
  std::vector<double> log_quantiles_;
};

/// The posterior mean of the square of the noise's scale.
[[nodiscard]] double mean_noise_variance(const Posterior& posterior);

/// The spread of each form, after any change that `noise`, which may be null, makes to it.
[[nodiscard]] std::vector<Projection::Spread> spreads_of(const Posterior& posterior,
                                                         const NoiseModel* noise,
                                                         const LinearForms& forms,
                                                         const Projection::Coverage& coverage);

}  // namespace suitei::regression::detail
