#pragma once

#include <optional>
#include <string>
#include <vector>

#include "regression/priors/prior.h"
#include "regression/solvers/dense/conjugate.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

struct DenseEstimates {
  /// One for each response.
  std::vector<DensePosterior> posteriors;
  /// The evidence is defined only up to a constant for each of these.
  std::vector<std::string> flat_terms;
  std::vector<Warning> warnings;
};

/// The 30-digit solver, for every prior with at most one unknown scale. `root` takes the place of
/// standardising_root().
[[nodiscard]] DenseEstimates solve_dense(const LeastSquares& fit, const Selection& selection,
                                         const FitOptions& options,
                                         std::optional<Cholesky> root = {});

}  // namespace suitei::regression::detail
