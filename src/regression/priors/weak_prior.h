#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "regression/priors/standardise.h"

namespace suitei::regression::detail {

/// The default prior of plain numbers and categories, for one response. A standardised weight is
/// Normal, with 2.5 times the response's standard deviation (Gelman, Hill and Vehtari, 2020).
///
/// Wherever the rows say anything, that density is taken as constant, so the posterior is that of
/// least squares, however large a weight is. Only an aliased column, which is a combination of
/// others, is left with the Normal law itself.
class WeakPrior {
 public:
  WeakPrior(const NormalEquations& problem, std::size_t response)
      : variance_(2.5 * 2.5 *
                  std::fmax(problem.gram.high[problem.terms + response][problem.terms + response],
                            problem.rounding_floor(response, problem.origins[response])) /
                  problem.observations) {}

  /// Of a standardised weight, relative to the noise's precision.
  [[nodiscard]] double precision(double noise_variance) const { return noise_variance / variance_; }

  /// What each standardised weight that the rows determine adds to the log evidence.
  [[nodiscard]] double log_density() const {
    return -std::log(2 * std::numbers::pi * variance_) / 2;
  }

 private:
  double variance_;
};

/// What standardises each term under that prior: the root mean square of its centred column or,
/// for a level's column, of the number that the indicator multiplies. Zero for a constant number.
[[nodiscard]] WideVector plain_scales(const Totals& totals, const NormalEquations& problem,
                                      const Centring& centring);

}  // namespace suitei::regression::detail
