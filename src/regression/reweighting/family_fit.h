#pragma once

#include <memory>
#include <vector>

#include "regression/reweighting/passes.h"
#include "regression/solvers/sparse/scale_search.h"

namespace suitei::regression::detail {

/// The result of a fit under a likelihood that is not Normal. A model file keeps all of it.
struct FamilyFit {
  [[nodiscard]] const WorkingModel& model() const { return *linear->model; }

  /// The family's own, or its overdispersed one.
  const Likelihood* likelihood = nullptr;
  Parameters parameters{};

  /// The working model at the mode.
  std::shared_ptr<const Linearisation> linear;
  /// The estimate, under the blocks' `variances`; for bayes, the posterior mean.
  Position position;
  Variances variances;
  /// Its density is the log likelihood for ml, and otherwise the log evidence.
  Scales scales;

  /// For ml with groups: what the information about the flat columns has beyond the working
  /// model's. Otherwise empty.
  Matrix extra_information;

  /// If the posterior was sampled, it is an equal mixture of Normal laws of this variance. Their
  /// centres are rows, about the mean, along the axes of the working model's dense factor.
  Matrix kernel_centres;
  double kernel_variance = 1;
};

/// Sums of the response itself, as WorkingModel needs them, and the position of no weights. Both
/// leave out each absorbed level whose effect would be infinite, since its response never varies.
struct Reference {
  /// Throws InputError if the response never varies at all.
  Reference(const Passes& passes, std::shared_ptr<const Totals> read);

  std::shared_ptr<const Totals> totals;
  std::vector<double> weights;
};

/// Finds the scales and the parameters by the Laplace approximation, and the weights with them.
[[nodiscard]] FamilyFit fit_likelihood(const Passes& passes, const Reference& reference,
                                       const FitOptions& options);

}  // namespace suitei::regression::detail
