#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regression/diagnostics/residuals.h"

namespace suitei::regression::detail {

/// The weights, group effects included, over the rows.
[[nodiscard]] double mean_leverage(const Fitted& fitted);

/// Whether that is so high that each row's own leverage is worth finding. With hundreds of dense
/// terms it must be higher, since leverages then cost as much as the fit, and differ little.
[[nodiscard]] bool has_many_weights(const Fitted& fitted);

/// Sums a sandwich for uneven noise. A row with residual e and leverage h is given the variance
/// e^2 + h v, where v is its modelled one. Like HC2's e^2 / (1 - h), that is unbiased if the model
/// of the variance is right, and it stays defined for a row that fixes a coefficient alone. A
/// row that is larger than modelled gets more, in proportion to its leverage, as under HC3.
class SandwichTally {
 public:
  /// All three must outlive the tally.
  SandwichTally(const Fitted& fitted, std::size_t response, const CoefficientAxes& axes,
                const VarianceFunction& variance);

  /// Each row stands for its entry of `expansions` rows.
  void add(const Chunk& chunk, std::span<const double> expansions);
  void merge(const SandwichTally& other);

  /// With the sums of other rows.
  [[nodiscard]] SandwichSums finish(std::span<const SandwichSums* const> earlier) const;

 private:
  void add_slice(const Residuals& part, std::span<const double> expansions);
  [[nodiscard]] std::vector<double> own_inverse_df(double share_of_rows) const;

  const Fitted& fitted_;
  std::size_t response_;
  const CoefficientAxes& axes_;
  const VarianceFunction& variance_;
  double noise_variance_;
  bool projects_;
  Predictor predictor_;

  /// Along the axes, and over the noise variance.
  Matrix meat_;
  Matrix gram_;
  /// For each coefficient, where a row has influence a on it: the sums of a^2, a^2 v and a^4 v^2.
  Matrix influences_;
  double weight_ = 0;
  double squares_ = 0;
  bool is_sampled_ = false;
};

/// The sums over all of `data`. If it is long, they take the rows with large residuals or rare
/// values, and a weighted sample of the others.
[[nodiscard]] SandwichSums sum_sandwich(const Fitted& fitted, std::size_t response,
                                        const CoefficientAxes& axes,
                                        const VarianceFunction& variance, const Data& data,
                                        const RunOptions& run);

}  // namespace suitei::regression::detail
