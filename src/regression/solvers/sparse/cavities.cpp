#include "regression/solvers/sparse/cavities.h"

#include <algorithm>
#include <cmath>

namespace suitei::regression::detail {

double Cavities::refresh(const SparseCholesky& inverse, std::span<const double> weights,
                         double noise_sd, const Variances& variances) {
  SparseCholesky::Scratch scratch;
  // Correlated weights would overshoot each other.
  const double pace = ++refreshes_ <= 2 ? 1 : 0.6;
  cavities_.resize(columns_.size(), {HUGE_VAL, 1});
  double change = 0;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Entry unit{columns_[index], 1};
    const double posterior = inverse.inverse_form({&unit, 1}, scratch);
    const double kept = std::max(1 - posterior / variances[first_ + index], 1e-12);
    const Cavity found{weights[unit.index] / kept / noise_sd, posterior / kept};
    Cavity& cavity = cavities_[index];
    const double score = found.estimate / std::sqrt(found.variance);
    const double before = cavity.estimate / std::sqrt(cavity.variance);
    change = std::max(change, std::abs(score - before) / std::max(1.0, std::abs(score) / 4));
    cavity.variance = found.variance * std::pow(cavity.variance / found.variance, 1 - pace);
    cavity.estimate =
        (pace == 1 ? score : std::lerp(before, score, pace)) * std::sqrt(cavity.variance);
  }
  prior_.emplace(cavities_, observations_);
  return change;
}

}  // namespace suitei::regression::detail
