#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "regression/statistics/noise_sums.h"

namespace suitei::regression::detail {

/// Where a value lies among a covariate's columns: `share` of the way from one to the next.
struct Hat {
  std::uint32_t index = 0;
  double share = 0;

  /// `heights` has an entry after the last column, as a level's share of zero still reads it.
  [[nodiscard]] double interpolate(const double* heights) const {
    return heights[index] + share * (heights[index + 1] - heights[index]);
  }
};

/// A number beyond the knots counts as the nearest. A category's value is its level's index.
[[nodiscard]] Hat locate_value(const Covariate& covariate, double value);

/// The noise variance of a row of precision 1, as exp(level + a curve for each covariate) + misfit.
struct VarianceFunction {
  struct Curve {
    Covariate covariate;
    /// The posterior mean and variance at each knot or level, and then for any other level.
    std::vector<double> means;
    std::vector<double> variances;
  };

  struct Value {
    double variance;
    /// The posterior variance of its logarithm, apart from that of the level.
    double doubt;
  };

  /// `value_of` gives a row's value of a covariate; a negative level is one that the fit never saw.
  [[nodiscard]] Value operator()(const auto& value_of) const {
    double logarithm = level;
    double doubt = 0;
    for (const auto& [covariate, means, variances] : curves) {
      const double value = value_of(covariate);
      const bool is_new = covariate.kind == Covariate::Kind::category && value < 0;
      const Hat hat = is_new ? Hat() : locate_value(covariate, value);
      logarithm += is_new ? means.back() : hat.interpolate(means.data());
      doubt += is_new ? variances.back() : hat.interpolate(variances.data());
    }
    return {std::exp(logarithm) + misfit, doubt};
  }

  double level = 0;
  std::vector<Curve> curves{};
  /// What the residuals of saved models' rows have grown by, since those rows were last seen.
  double misfit = 0;
};

}  // namespace suitei::regression::detail
