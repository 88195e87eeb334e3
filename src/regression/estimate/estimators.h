#pragma once

#include <optional>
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

/// Whether the prior gives the weights a law of its own.
[[nodiscard]] bool replaces_default(const Prior& prior);

/// `options`, checked, with one spelling for each thing that they can mean.
[[nodiscard]] FitOptions standard_form(FitOptions options);

/// What they meant in release 0.1.0, whose default prior had one scale.
[[nodiscard]] FitOptions from_first_release(FitOptions options);

[[nodiscard]] Warning prior_is_ignored();

/// Runs the estimator that the options call for, of those with one scale at most. `root` takes the
/// place of standardising_root().
[[nodiscard]] Estimates estimate(const LeastSquares& fit, const Selection& selection,
                                 const FitOptions& options, std::optional<Cholesky> root = {});

}  // namespace suitei::regression::detail
