#include "regression/fit/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "linalg/dense.h"
#include "regression/solvers/blocks/aliased.h"
#include "regression/solvers/dense/dense_solver.h"
#include "regression/solvers/dense/weak_fit.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

void warn_once(Estimates& result, Warning warning) {
  if (std::ranges::count(result.warnings, warning.message, &Warning::message) == 0)
    result.warnings.push_back(std::move(warning));
}

DenseEstimates dense_estimates(const SolverPlan& plan, const Selection& selection) {
  const LeastSquares& fit = plan.first->fit;
  if (plan.design && !plan.design->blocks.empty() && !plan.uses(Solver::sparse)) {
    return solve_dense(fit, selection, plan.options,
                       scaling_root(plan.design->centring, plan.design->scales));
  }
  if (plain_terms_of(plan.options) != PlainTerms::weak)
    return solve_dense(fit, selection, plan.options);
  return {fit_weak(fit, plan.plain_scales, NoisePrior(plan.options.prior)), {}, {}};
}

void run_dense(const SolverPlan& plan, const Selection& selection, Estimates& result) {
  DenseEstimates found = dense_estimates(plan, selection);
  for (std::size_t response = 0; response < plan.solvers.size(); ++response) {
    if (plan.solvers[response] != Solver::dense) continue;
    result.posteriors[response] =
        std::make_unique<const DensePosterior>(std::move(found.posteriors[response]));
  }
  result.flat_terms = std::move(found.flat_terms);
  for (Warning& warning : found.warnings) warn_once(result, std::move(warning));
}

void run_sparse(const SolverPlan& plan, const Totals& totals, KnownScales known,
                Estimates& result) {
  const FitOptions& options = plan.options;
  const bool is_ml = options.estimate == Estimate::ml;
  const BlockDesign& design = *(result.design = plan.design);
  known.resize(plan.solvers.size());
  for (std::size_t response = 0; response < plan.solvers.size(); ++response) {
    if (plan.solvers[response] != Solver::sparse) continue;
    auto posterior = std::make_unique<const SparsePosterior>(
        plan.design, totals, plan.problem(), response, options, std::move(known[response]));
    if (!posterior->scales().converged) {
      warn_once(result, warning::not_converged(
                            "the search for the terms' scales stopped before it settled"));
    }
    if (is_ml) check_boundary(totals.layout.basis(), *posterior, result);
    result.posteriors[response] = std::move(posterior);
  }
  result.flat_terms.clear();
  for (const Combination& column : std::span(design.dense).last(is_ml ? 0 : design.flat))
    result.flat_terms.push_back(plan.coding.dense.names[column[0].index]);
}

// Of the terms, when the first fit has left out their levels.
std::size_t sparse_rank(const BlockDesign& design, const Equations& equations) {
  std::vector<bool> is_term(design.size(), true);
  for (const GroupedTerm& term : design.grouped) {
    if (term.group)
      std::fill_n(is_term.begin() + term.first, term.cells * term.columns.size(), false);
  }
  if (design.plain != PlainTerms::weak) return SparseRank(equations, is_term).rank;
  // The plain columns' rank is known, and each column of a curve is taken to add one.
  std::size_t rank = equations.flat;
  for (const ScaledBlock& block : equations.blocks)
    rank += is_term[block.columns[0]] ? block.columns.size() : 0;
  return rank;
}

}  // namespace

void check_boundary(const Basis& basis, const SparsePosterior& posterior, Estimates& result) {
  for (const GroupedTerm& by_level : posterior.design().grouped) {
    const std::size_t width = by_level.columns.size();
    Matrix covariance(width + 1, width + 1);
    for (std::size_t i = 0; i < width; ++i) {
      std::copy_n(posterior.block_covariance(0, by_level.block) + i * width, width, covariance[i]);
      covariance[i][i] -= 1e-8 + 1e-6 * covariance[i][i];
    }
    if (factor_bordered(covariance)) continue;
    warn_once(result, warning::boundary_fit(fmt::format(
                          "the likelihood is highest where the effects of {} have an sd of 0 or a "
                          "correlation of 1; the default estimate, bayes, allows for that doubt",
                          printable(basis.groups[by_level.group.value()].label))));
  }
}

std::string prior_name(const FitOptions& options) {
  const Prior& prior = options.prior;
  if (options.estimate == Estimate::ml) return {};
  if (!prior.known_weights.empty()) return "known_weights";
  if (!prior.weight_precision.empty()) return "weight_precision";
  return std::string(prior.ridge ? "ridge" : to_string(prior.scale));
}

Estimates solve(const Totals& totals, const Selection& selection, const FitOptions& options,
                KnownScales known) {
  const Basis& basis = totals.layout.basis();
  SolverPlan plan(totals, selection, options);
  Estimates result;
  if (options.estimate == Estimate::ml && options.prior != Prior{}) {
    result.warnings.push_back(
        warning::prior_ignored("maximum likelihood ignores the prior and the given noise"));
  }
  result.posteriors.resize(plan.solvers.size());
  if (plan.uses(Solver::dense)) run_dense(plan, selection, result);
  if (plan.uses(Solver::sparse)) run_sparse(plan, totals, std::move(known), result);

  result.prior = prior_name(plan.options);
  result.dense_columns = plan.coding.dense.columns;
  result.centres = plan.problem().centres;
  result.coefficients =
      CoefficientMap(totals, selection, plan.coding, result.centres, plan.design.get());
  result.rank = plan.is_first_whole
                    ? plan.first->fit.factor.rank()
                    : std::min(selection.names.size(),
                               sparse_rank(*plan.design, result.sparse(0)->system().equations()));
  result.absorption = plan.first->problem.absorption;
  if (const auto& absorption = result.absorption) {
    result.rank += absorption->rank;
    for (const GroupTerm& group : basis.groups) result.flat_terms.push_back("| " + group.label);
    if (!absorption->converged) {
      result.warnings.push_back(
          warning::not_converged("the absorbed effects were not solved to full precision"));
    }
  }
  result.first = std::move(plan.first);
  return result;
}

}  // namespace suitei::regression::detail
