#include "regression/fit/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "linalg/dense.h"
#include "regression/solvers/dense/dense_solver.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Up to this many terms, least squares costs little, and names those that are dependent.
constexpr std::size_t few_terms = 300;
// With more slopes than this and few rows, adapting would take minutes.
constexpr std::size_t most_scarce_slopes = 1200;

enum class Solver : std::uint8_t { dense, sparse };

bool has_groups(const Basis& basis) { return !basis.groups.empty() && !basis.absorbs; }

bool has_own_scales(const Basis& basis) {
  return has_groups(basis) || std::ranges::any_of(basis.variables, &Variable::is_smooth);
}

// With one scale and no sparse columns, a singular value decomposition gives the posterior exactly.
bool has_one_scale(const BlockDesign& design, const NormalEquations& problem) {
  if (!design.grouped.empty() || design.flat > (problem.intercept ? 1 : 0)) return false;
  const std::size_t slopes = design.slopes.size();
  if (!design.blocks.empty()) return design.blocks.size() == 1 && slopes == 0;
  return slopes < least_adaptive_slopes ||
         (slopes > most_scarce_slopes && !rows_are_ample(problem.observations, slopes));
}

// Everything that is decided before either solver runs.
struct SolverPlan {
  SolverPlan(const Totals& totals, const Selection& selection, const FitOptions& options)
      : coding(totals, selection, is_adaptive(options)) {
    const Basis& basis = totals.layout.basis();
    const bool is_ml = options.estimate == Estimate::ml;
    is_first_whole = !coding.is_sparse() || selection.names.size() <= few_terms;
    first = std::make_unique<const FirstFit>(totals, is_first_whole ? selection : coding.dense);

    solvers.assign(basis.responses.size(), Solver::dense);
    if (!has_own_scales(basis) && !options.reml && !is_adaptive(options)) return;
    // An exact fit has all its mass at zero noise, whatever the prior. Least squares is that limit.
    const bool may_be_exact =
        !is_ml && is_first_whole && !has_groups(basis) && !NoisePrior(options.prior).is_proper();
    for (std::size_t response = 0; response < solvers.size(); ++response) {
      if (!may_be_exact || !first->fit.is_exact(response)) solvers[response] = Solver::sparse;
    }
    if (!uses(Solver::sparse)) {
      coding = LevelCoding(totals, selection, false);
      return;
    }
    if (coding.is_sparse() && is_first_whole) without_levels.emplace(totals, coding.dense);
    design = std::make_shared<const BlockDesign>(totals, problem(), coding.dense,
                                                 coding.is_sparse(), !is_ml);
    if (coding.is_sparse()) std::ranges::fill(solvers, Solver::sparse);
    if (!is_ml && has_one_scale(*design, problem())) std::ranges::fill(solvers, Solver::dense);
  }

  [[nodiscard]] bool uses(Solver solver) const { return std::ranges::count(solvers, solver) > 0; }
  /// Of the dense terms.
  [[nodiscard]] const NormalEquations& problem() const {
    return without_levels ? *without_levels : first->problem;
  }

  LevelCoding coding;
  bool is_first_whole;
  std::unique_ptr<const FirstFit> first;
  std::optional<NormalEquations> without_levels;
  std::shared_ptr<const BlockDesign> design;
  /// One for each response.
  std::vector<Solver> solvers;
};

void check_identified(const Totals& totals, const BlockDesign& design) {
  const Basis& basis = totals.layout.basis();
  for (const GroupedTerm& by_level : design.grouped) {
    if (basis.precision_input || static_cast<double>(by_level.cells) < totals.observations.high)
      continue;
    throw InputError(
        fmt::format(
            "every row has its own level of {}, so its effects cannot be told from the noise",
            printable(basis.groups[by_level.group.value()].label)),
        "leave that group term out");
  }
}

void warn_once(Estimates& result, Warning warning) {
  if (std::ranges::count(result.warnings, warning.message, &Warning::message) == 0)
    result.warnings.push_back(std::move(warning));
}

// What lme4 calls a singular fit: a group term's covariance is not positive definite.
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

void run_dense(const SolverPlan& plan, const Selection& selection, const FitOptions& options,
               Estimates& result) {
  std::optional<Cholesky> root;
  if (plan.design && !plan.design->blocks.empty() && !plan.uses(Solver::sparse))
    root = scaling_root(plan.design->centring, plan.design->scales);
  DenseEstimates found = solve_dense(plan.first->fit, selection, options, std::move(root));
  for (std::size_t response = 0; response < plan.solvers.size(); ++response) {
    if (plan.solvers[response] != Solver::dense) continue;
    result.posteriors[response] =
        std::make_unique<const DensePosterior>(std::move(found.posteriors[response]));
  }
  result.flat_terms = std::move(found.flat_terms);
  for (Warning& warning : found.warnings) warn_once(result, std::move(warning));
}

void run_sparse(const SolverPlan& plan, const Totals& totals, const FitOptions& options,
                KnownScales known, Estimates& result) {
  const bool is_ml = options.estimate == Estimate::ml;
  const BlockDesign& design = *(result.design = plan.design);
  if (is_ml) check_identified(totals, design);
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

NormalEquations affordable_equations(const Totals& totals, const Selection& selection) {
  const std::size_t size = selection.names.size() + totals.layout.basis().responses.size();
  require_memory(8 * sizeof(DoubleDouble) * std::pow(size, 2),
                 fmt::format("solving for {} terms", selection.names.size()));
  return {totals, selection};
}

}  // namespace

bool is_adaptive(const FitOptions& options) {
  return options.estimate != Estimate::ml && options.prior.scale == PriorScale::adaptive &&
         !replaces_default(options.prior);
}

FirstFit::FirstFit(const Totals& totals, const Selection& selection)
    : problem(affordable_equations(totals, selection)), fit(problem) {}

Estimates solve(const Totals& totals, const Selection& selection, const FitOptions& options,
                KnownScales known) {
  const Basis& basis = totals.layout.basis();
  if (has_own_scales(basis) && options.estimate != Estimate::ml && !is_adaptive(options)) {
    throw InvalidArgument(
        "a group term or a smooth has a scale of its own, which only the default prior gives it",
        "leave out the prior on the weights; the noise may still be given");
  }
  SolverPlan plan(totals, selection, options);
  Estimates result;
  if (options.estimate == Estimate::ml && options.prior != Prior{}) {
    result.warnings.push_back(
        warning::prior_ignored("maximum likelihood ignores the prior and the given noise"));
  }
  result.posteriors.resize(plan.solvers.size());
  if (plan.uses(Solver::dense)) run_dense(plan, selection, options, result);
  if (plan.uses(Solver::sparse)) run_sparse(plan, totals, options, std::move(known), result);

  result.dense_columns = plan.coding.dense.columns;
  result.centres = plan.problem().centres;
  result.coefficients =
      CoefficientMap(totals, selection, plan.coding, result.centres, plan.design.get());
  result.rank = plan.is_first_whole
                    ? plan.first->fit.factor.rank()
                    : std::min(selection.names.size(), result.sparse(0)->system().rank());
  if (const auto& absorption = plan.first->problem.absorption) {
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
