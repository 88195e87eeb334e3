// A FamilyFit in the terms of the Normal solvers, so that all that reads those serves it too.

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/kernels.h"
#include "regression/fit/fitted.h"
#include "regression/reweighting/family_fit.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

double residual_df_of(const FamilyFit& fit) {
  return fit.model().problem.observations - static_cast<double>(fit.model().design->flat);
}

// The doubt about the likelihood's own parameters makes the weights' law a t law. As in R, ml
// allows for that only where the law's width is free.
double weights_df(const FamilyFit& fit, Estimate estimate) {
  const bool has_t_law = estimate == Estimate::ml ? fit.likelihood->width != Width::fixed &&
                                                        fit.model().design->grouped.empty()
                                                  : !fit.likelihood->parameters.empty();
  return has_t_law && fit.kernel_centres.rows() == 0 ? residual_df_of(fit) : HUGE_VAL;
}

// Pearson's estimate of the dispersion holds even if the law has the wrong shape, so bayes takes it
// wherever it is the larger.
double working_noise_variance(const FamilyFit& fit, Estimate estimate) {
  const NormalEquations& problem = fit.linear->problem;
  const Width width = fit.likelihood->width;
  if (width == Width::fixed) return 1;
  const double squares =
      width == Width::by_pearson ? problem.raw_squares[0] : fit.model().problem.all_observations();
  const double ratio = squares / residual_df_of(fit);
  if (estimate == Estimate::ml) return ratio;
  return width == Width::by_pearson ? std::max(ratio, 1.0) : 1;
}

std::unique_ptr<Posterior> dense_family_posterior(const FamilyFit& fit, Estimate estimate) {
  const NormalEquations& problem = fit.linear->problem;
  const double df = weights_df(fit, estimate);
  const double noise = working_noise_variance(fit, estimate);
  const auto axes =
      std::make_shared<const Axes>(fit.linear->dense_factor(), problem.estimability_slack());
  const std::size_t count = std::max<std::size_t>(fit.kernel_centres.rows(), 1);
  auto posterior = std::make_unique<DensePosterior>(axes, count, df);
  posterior->weights = problem.centred(fit.position.coefficients);
  posterior->shares.assign(count, 1 / static_cast<double>(count));
  posterior->noise_variances.assign(count, noise);
  for (std::size_t component = 0; component < count; ++component) {
    std::fill_n(posterior->variances[component], problem.terms, fit.kernel_variance);
    if (count == 1) continue;
    add_scaled(posterior->offsets[component], std::sqrt(noise), fit.kernel_centres[component],
               problem.terms);
  }
  return posterior;
}

// Its equations have the right-hand side whose solution is the fit's position. Under other
// variances of the blocks, the solution then moves as the working model says.
std::unique_ptr<Posterior> sparse_family_posterior(const FamilyFit& fit, Estimate estimate) {
  const Linearisation& linear = *fit.linear;
  const BlockDesign& design = *fit.model().design;
  const std::size_t first = design.size() - design.flat;
  std::vector<double> columns = fit.position.columns;
  if (linear.problem.intercept)
    columns[first] = linear.problem.centred(fit.position.coefficients)[0].high;
  std::vector<double> right = linear.system.gram_times(columns);
  add_scaled(right.data(), 1, linear.system.prior_times(fit.variances, columns).data(),
             right.size());
  const Matrix& extra = fit.extra_information;
  for (std::size_t i = 0; i < extra.rows(); ++i)
    right[first + i] += dot(extra[i], &columns[first], design.flat);
  Equations equations =
      linear.equations_with(right, 2 * dot(right.data(), columns.data(), right.size()) + 1);
  for (std::size_t i = 0; i < extra.rows(); ++i)
    add_scaled(&equations.high[equations.pattern.starts[first + i]], 1, extra[i] + i,
               design.flat - i);
  return std::make_unique<SparsePosterior>(fit.model().design, std::move(equations), linear.problem,
                                           fit.scales, weights_df(fit, estimate));
}

// A prediction adds the absorbed fit of the response to the terms' fit of what the effects leave of
// them. So the response's column is set to the absorbed fit of the linear predictor.
std::shared_ptr<const Absorption> absorbed_predictor(const FamilyFit& fit) {
  const Linearisation& linear = *fit.linear;
  if (!linear.problem.absorption) return nullptr;
  auto absorption = std::make_shared<Absorption>(*linear.problem.absorption);
  const auto& [weights, columns, coefficients] = fit.position;
  const std::size_t ones = linear.totals->scheme->ones();
  const std::size_t terms = coefficients.size();
  absorption->means[terms] = weights[ones];
  for (std::size_t term = 0; term < terms; ++term)
    absorption->means[terms] += absorption->means[term] * coefficients[term];
  for (const Absorption::Factor& factor : absorption->factors) {
    const std::size_t cells = linear.totals->categories.cells[factor.grouping].size();
    for (std::uint32_t cell = 0; cell < cells; ++cell) {
      double* const effects = absorption->effects[factor.first + cell];
      const double own = weights[fit.model().places.of({ones, factor.grouping, cell})];
      effects[terms] = std::isnan(own) ? 0 : own + dot(effects, coefficients.data(), terms);
    }
  }
  return absorption;
}

}  // namespace

Estimates family_estimates(const FamilyFit& fit, const FitOptions& options) {
  const WorkingModel& model = fit.model();
  const Basis& basis = model.basis();
  Estimates result;
  if (model.design->blocks.empty()) {
    result.posteriors.push_back(dense_family_posterior(fit, options.estimate));
  } else {
    result.posteriors.push_back(sparse_family_posterior(fit, options.estimate));
    result.design = model.design;
    if (options.estimate == Estimate::ml) check_boundary(basis, *result.sparse(0), result);
  }
  result.dense_columns = model.selection.columns;
  result.centres = fit.linear->problem.centres;
  result.coefficients = CoefficientMap(*model.reference, model.selection,
                                       LevelCoding(*model.reference, model.selection, false),
                                       result.centres, nullptr);
  result.prior = prior_name(options);
  result.first = std::make_unique<const FirstFit>(model.problem);
  result.rank = result.first->fit.factor.rank();
  if (model.problem.intercept) result.flat_terms.push_back(model.selection.names[0]);
  result.absorption = absorbed_predictor(fit);
  if (result.absorption) {
    result.rank += result.absorption->rank;
    for (const GroupTerm& group : basis.groups) result.flat_terms.push_back("| " + group.label);
  }
  if (options.estimate == Estimate::ml && options.prior != Prior{})
    result.warnings.push_back(warning::prior_ignored("maximum likelihood ignores the prior"));
  if (!fit.scales.converged) {
    result.warnings.push_back(
        warning::not_converged("the search for the scales stopped before it settled"));
  }
  return result;
}

void describe_family(Fitted& fitted) {
  const FamilyFit& fit = *fitted.family;
  const Likelihood& likelihood = *fit.likelihood;
  const Basis& basis = fitted.layout().basis();
  Summary& summary = fitted.summary;
  summary.family = basis.family;
  summary.outcomes = basis.outcomes;
  if (&likelihood != likelihood_of(basis.family)) summary.overdispersed = likelihood.name;
  summary.is_sampled = fit.kernel_centres.rows() > 0;
  if (likelihood.link == Link::logit) summary.ratio = "odds ratio";
  if (likelihood.link == Link::log)
    summary.ratio = likelihood.is_discrete ? "rate ratio" : "mean ratio";
  for (std::size_t at = 0; at < likelihood.parameters.size(); ++at)
    summary.family_parameters.emplace_back(likelihood.parameters[at].name, fit.parameters.at(at));

  ResponseSummary& report = summary.responses.emplace_back();
  report.response = fitted.responses[0];
  if (summary.estimate == Estimate::bayes) report.log_evidence = fit.scales.log_density;
  if (summary.estimate != Estimate::ml) return;
  const BlockDesign& design = *fit.model().design;
  std::size_t count = design.flat + likelihood.parameters.size() +
                      (fitted.absorption ? fitted.absorption->rank : 0);
  for (const ScaledBlock& block : design.blocks) count += block.width * (block.width + 1) / 2;
  report.log_likelihood = fit.scales.log_density;
  report.deviance = -2 * report.log_likelihood;
  report.aic = report.deviance + 2 * static_cast<double>(count);
  report.bic = report.deviance + std::log(summary.observations) * static_cast<double>(count);
}

}  // namespace suitei::regression::detail
