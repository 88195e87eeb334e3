#pragma once

#include <string>
#include <vector>

#include "regression/estimate/conjugate.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

struct Estimates {
  /// One for each response.
  std::vector<Posterior> posteriors;
  /// The evidence is defined only up to a constant for each of these.
  std::vector<std::string> flat_terms;
  std::vector<Warning> warnings;
};

/// Throws InvalidArgument for values out of range and for fields that exclude each other.
void check_prior(const Prior& prior);

/// Chooses the estimator that the options call for, and runs it.
[[nodiscard]] Estimates estimate(const LeastSquares& fit, const Selection& selection,
                                 const FitOptions& options);

}  // namespace suitei::regression::detail
