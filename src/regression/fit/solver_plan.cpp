#include "regression/fit/solver_plan.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "regression/priors/prior.h"
#include "regression/solvers/blocks/aliased.h"
#include "regression/solvers/dense/weak_fit.h"
#include "regression/solvers/sparse/scale_search.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// Up to this many terms, least squares costs little, and names those that are dependent.
constexpr std::size_t few_terms = 300;
// With more slopes than this and few rows, adapting would take minutes.
constexpr std::size_t most_scarce_slopes = 1200;

bool has_groups(const Basis& basis) { return !basis.groups.empty() && !basis.absorbs; }

// Whether even ml has a scale to learn.
bool has_own_scales(const Basis& basis) {
  return has_groups(basis) || std::ranges::any_of(basis.variables, &Variable::is_smooth);
}

bool has_curves(const Basis& basis, const Selection& selection) {
  const auto is_basis = [](const Variable& variable) {
    return variable.expansion && variable.expansion->kind != Expansion::Kind::separate;
  };
  return std::ranges::any_of(basis.variables, is_basis) ||
         std::ranges::any_of(selection.monomials, is_cube);
}

// A prior on a level's own weights must treat all levels alike, which treatment contrasts do not.
// Without such a prior, sparse columns are only the quicker way to solve for many levels.
bool wants_sparse_levels(const Basis& basis, const Selection& selection,
                         const FitOptions& options) {
  const std::optional<PlainTerms> plain = plain_terms_of(options);
  return plain == PlainTerms::adaptive ||
         (plain == PlainTerms::weak &&
          (selection.names.size() > few_terms || has_curves(basis, selection)));
}

// With one scale and no sparse columns, a singular value decomposition gives the posterior exactly.
bool has_one_scale(const BlockDesign& design, const NormalEquations& problem) {
  if (!design.grouped.empty() || design.flat > (problem.intercept ? 1 : 0)) return false;
  const std::size_t slopes = design.slopes.size();
  if (!design.blocks.empty()) return design.blocks.size() == 1 && slopes == 0;
  return slopes < least_adaptive_slopes ||
         (slopes > most_scarce_slopes && !rows_are_ample(problem.observations, slopes));
}

NormalEquations affordable_equations(const Totals& totals, const Selection& selection) {
  const std::size_t size = selection.names.size() + totals.layout.basis().responses.size();
  require_memory(8 * sizeof(DoubleDouble) * std::pow(size, 2),
                 fmt::format("solving for {} terms", selection.names.size()));
  return {totals, selection};
}

}  // namespace

std::optional<PlainTerms> plain_terms_of(const FitOptions& options) {
  if (options.estimate == Estimate::ml) return PlainTerms::flat;
  if (replaces_default(options.prior)) return std::nullopt;
  if (options.prior.scale == PriorScale::weak) return PlainTerms::weak;
  if (options.prior.scale == PriorScale::adaptive) return PlainTerms::adaptive;
  return std::nullopt;
}

FirstFit::FirstFit(const Totals& totals, const Selection& selection)
    : problem(affordable_equations(totals, selection)), fit(problem) {}

SolverPlan::SolverPlan(const Totals& totals, const Selection& selection, FitOptions given)
    : options(std::move(given)),
      coding(totals, selection, wants_sparse_levels(totals.layout.basis(), selection, options)),
      is_first_whole(!coding.is_sparse() || selection.names.size() <= few_terms) {
  if (has_own_scales(totals.layout.basis()) && !plain_terms_of(options)) {
    throw InvalidArgument(
        "a group term or a smooth has a scale of its own, which only the default prior gives it",
        "leave out the prior on the weights; the noise may still be given");
  }
  const Selection& factored = is_first_whole ? selection : coding.dense;
  first = std::make_unique<const FirstFit>(totals, factored);
  if (plain_terms_of(options) == PlainTerms::weak) {
    const NormalEquations& terms = first->problem;
    const Means means = means_by_name(factored.monomials, terms.means);
    plain_scales = detail::plain_scales(
        totals, terms, centre_monomials(factored.monomials, means, terms.is_centred()));
    if (!rows_estimate_plain_terms(totals, selection)) {
      options.prior.scale = PriorScale::adaptive;
      coding = LevelCoding(totals, selection, true);
      design = nullptr;
    }
  }
  choose_solvers(totals, selection);
}

void SolverPlan::make_design(const Totals& totals) {
  if (design) return;
  if (coding.is_sparse() && is_first_whole) without_levels_.emplace(totals, coding.dense);
  design = std::make_shared<const BlockDesign>(totals, problem(), coding.dense, coding.is_sparse(),
                                               plain_terms_of(options).value());
}

// They can if they leave a degree of freedom for the noise.
bool SolverPlan::rows_estimate_plain_terms(const Totals& totals, const Selection& selection) {
  const auto leaves_one = [&](std::size_t rank) {
    return first->problem.observations - static_cast<double>(rank) >= 1;
  };
  const bool are_all_plain = !has_curves(totals.layout.basis(), selection);
  // Too few rows, each repeated, leave degrees of freedom but no residuals.
  if (are_all_plain && std::ranges::count(first->fit.squares, 0.0) > 0 &&
      has_aliased_terms(first->fit, plain_scales))
    return false;
  if (leaves_one(is_first_whole ? first->fit.factor.rank() : selection.names.size())) return true;
  if (is_first_whole && are_all_plain) return false;
  make_design(totals);
  const Equations equations = design->cross_products(totals, problem(), 0);
  return leaves_one(SparseRank(equations, plain_columns(equations)).rank);
}

void SolverPlan::choose_solvers(const Totals& totals, const Selection& selection) {
  const Basis& basis = totals.layout.basis();
  const std::optional<PlainTerms> plain = plain_terms_of(options);
  const bool is_ml = plain == PlainTerms::flat;
  solvers.assign(basis.responses.size(), Solver::dense);
  const bool has_blocks = has_own_scales(basis) || options.reml || coding.is_sparse() ||
                          plain == PlainTerms::adaptive ||
                          (plain == PlainTerms::weak && has_curves(basis, selection));
  if (!has_blocks) return;

  // An exact fit has all its mass at zero noise, whatever the prior. Least squares is that limit,
  // unless a curve's own prior has to choose among many exact fits.
  const bool may_be_exact =
      !is_ml && is_first_whole && !has_groups(basis) && !NoisePrior(options.prior).is_proper() &&
      !(plain == PlainTerms::weak && has_aliased_terms(first->fit, plain_scales));
  for (std::size_t response = 0; response < solvers.size(); ++response) {
    if (!may_be_exact || !first->fit.is_exact(response)) solvers[response] = Solver::sparse;
  }
  if (!uses(Solver::sparse)) {
    coding = LevelCoding(totals, selection, false);
    return;
  }
  make_design(totals);
  if (coding.is_sparse()) std::ranges::fill(solvers, Solver::sparse);
  if (!is_ml && has_one_scale(*design, problem())) std::ranges::fill(solvers, Solver::dense);
}

}  // namespace suitei::regression::detail
