#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "regression/fit/coefficient_map.h"
#include "regression/fit/solver_plan.h"
#include "regression/priors/prior.h"
#include "regression/solvers/sparse/sparse_posterior.h"

namespace suitei::regression::detail {

/// For each response, the scales that an earlier fit of the same statistics found, if any.
using KnownScales = std::vector<std::optional<Scales>>;

struct Estimates {
  /// Null if the response's posterior is the dense solver's.
  [[nodiscard]] const SparsePosterior* sparse(std::size_t response) const {
    return dynamic_cast<const SparsePosterior*>(posteriors[response].get());
  }

  /// One for each response.
  std::vector<std::unique_ptr<const Posterior>> posteriors;
  CoefficientMap coefficients;

  /// The layout's columns that are the dense terms of LinearForms, and those terms' centres. An
  /// intercept has a centre but no column.
  std::vector<std::size_t> dense_columns;
  WideVector centres;
  /// Set if the sparse solver ran.
  std::shared_ptr<const BlockDesign> design;

  std::shared_ptr<const Absorption> absorption;

  /// As Summary::prior.
  std::string prior;
  /// Of the terms, with any absorbed effects.
  std::size_t rank = 0;
  /// The evidence is defined only up to a constant for each of these.
  std::vector<std::string> flat_terms;
  std::vector<Warning> warnings;

  /// Of all the terms, unless many levels are sparse. Fitted lets it go once it has its summary.
  std::unique_ptr<const FirstFit> first;
};

/// Chooses a solver for each response, and runs it.
[[nodiscard]] Estimates solve(const Totals& totals, const Selection& selection,
                              const FitOptions& options, KnownScales known);

/// Warns of what lme4 calls a singular fit: a group term's covariance is not positive definite.
void check_boundary(const Basis& basis, const SparsePosterior& posterior, Estimates& result);

/// As Summary::prior.
[[nodiscard]] std::string prior_name(const FitOptions& options);

/// One for each column of each group term, in the formula's order.
[[nodiscard]] std::vector<GroupSummary> describe_groups(const Totals& totals,
                                                        const SparsePosterior& posterior,
                                                        Estimate estimate, double level);

}  // namespace suitei::regression::detail
