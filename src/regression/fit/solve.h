#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/dense/dense_solver.h"

namespace suitei::regression::detail {

/// For each response, the scales that an earlier fit of the same statistics found, if any.
using KnownScales = std::vector<std::optional<Scales>>;

/// Whether the weights get the adaptive prior.
[[nodiscard]] bool is_adaptive(const FitOptions& options);

/// The terms to solve by least squares: all of them, unless the prior keeps many levels sparse.
[[nodiscard]] Selection terms_to_factor(const Totals& totals, const Selection& selection,
                                        const FitOptions& options);

struct TermEstimates : Estimates {
  /// The origin of each term, in the posteriors' coordinates.
  WideVector centres{};
  /// Of the terms, with any absorbed effects.
  std::size_t rank = 0;
  /// Set if some posterior is a ScaleMixture.
  std::shared_ptr<const Hierarchy> hierarchy{};
};

/// Settles the unknown scales of the terms, if they have several, or else calls estimate().
[[nodiscard]] TermEstimates estimate_terms(const Totals& totals, const Selection& selection,
                                           const LeastSquares& fit, const FitOptions& options,
                                           KnownScales known);

/// One for each column of each group term, in the formula's order.
[[nodiscard]] std::vector<GroupSummary> describe_groups(const Totals& totals,
                                                        const Hierarchy& hierarchy,
                                                        const Posterior& posterior,
                                                        Estimate estimate, double level);

}  // namespace suitei::regression::detail
