#pragma once

#include <optional>
#include <string>
#include <vector>

#include "regression/priors/prior.h"
#include "regression/solvers/dense/conjugate.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

struct Estimates {
  /// One for each response.
  std::vector<Posterior> posteriors;
  /// The evidence is defined only up to a constant for each of these.
  std::vector<std::string> flat_terms;
  std::vector<Warning> warnings;
};

[[nodiscard]] Warning prior_is_ignored();

/// Runs the estimator that the options call for, of those with one scale at most. `root` takes the
/// place of standardising_root().
[[nodiscard]] Estimates estimate(const LeastSquares& fit, const Selection& selection,
                                 const FitOptions& options, std::optional<Cholesky> root = {});

}  // namespace suitei::regression::detail
