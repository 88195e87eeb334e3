#include "regression/solvers/dense/weak_fit.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "regression/priors/weak_prior.h"

namespace suitei::regression::detail {
namespace {

// An aliased term's row of the factor is zero, since the rows add nothing to what earlier terms
// say. So its prior precision is its whole pivot, and no other entry changes.
Cholesky with_aliased_terms(const Cholesky& factor, std::span<const DoubleDouble> scales,
                            double precision) {
  const std::size_t size = factor.size();
  WideMatrix root(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    if (!factor.is_kept(i)) root[i].set(i, scales[i] * std::sqrt(precision));
    for (std::size_t j = i; factor.is_kept(i) && j < size; ++j) root[i].set(j, factor[i][j]);
  }
  return Cholesky(std::move(root));
}

}  // namespace

bool has_aliased_terms(const LeastSquares& fit, std::span<const DoubleDouble> scales) {
  for (std::size_t term = 0; term < scales.size(); ++term) {
    if (!fit.factor.is_kept(term) && scales[term] > 0) return true;
  }
  return false;
}

std::vector<DensePosterior> fit_weak(const LeastSquares& fit, std::span<const DoubleDouble> scales,
                                     const NoisePrior& noise) {
  const NormalEquations& problem = fit.problem;
  const auto rank = static_cast<double>(fit.factor.rank());
  const double count = problem.observations - rank;
  // Of the standardised terms.
  double log_determinant = fit.factor.log_determinant();
  for (std::size_t term = 0; term < problem.terms; ++term) {
    if (fit.factor.is_kept(term) && scales[term] > 0)
      log_determinant -= 2 * std::log(scales[term].high);
  }
  std::vector<DensePosterior> result;
  std::shared_ptr<const Axes> axes;
  for (std::size_t response = 0; response < problem.responses; ++response) {
    const WeakPrior prior(problem, response);
    const double variance = noise.variance(count, fit.squares[response]);
    if (!axes || has_aliased_terms(fit, scales)) {
      axes = std::make_shared<const Axes>(
          with_aliased_terms(fit.factor, scales, prior.precision(variance)),
          problem.estimability_slack());
    }
    ResponseSummary& report =
        result.emplace_back(axes, fit.weights[response], variance, noise.df(count)).report;
    report.log_evidence =
        noise.log_marginal(count, std::max(fit.squares[response], fit.floors[response])) +
        (problem.log_precisions - log_determinant) / 2 +
        (rank - (problem.intercept ? 1 : 0)) * prior.log_density();
    if (noise.sd) continue;
    report.noise_shape = noise.df(count) / 2;
    report.noise_rate = report.noise_shape * variance;
  }
  return result;
}

}  // namespace suitei::regression::detail
