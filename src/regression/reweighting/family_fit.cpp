#include "regression/reweighting/family_fit.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "regression/reweighting/laplace.h"
#include "regression/reweighting/sampling.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// The overdispersed law is taken if it gains this much, which is AIC's price of its parameter.
constexpr double overdispersion_price = 1;
// A mean this many standard deviations from the mode stands for a skewness of about twice as much.
// Below it, the sampler's own error would be the larger.
constexpr double most_mean_shift = 0.15;
// With fewer rows to spare, the doubt about a t law's two parameters shapes the posterior.
constexpr double few_spare_rows = 100;

bool has_single_trials(const WorkingModel& model) {
  return model.basis().family == Family::binomial &&
         model.problem.weight <= model.problem.all_observations() * (1 + 1e-9);
}

double spare_rows(const WorkingModel& model) {
  return model.problem.observations - static_cast<double>(model.design->flat);
}

void check_estimable(const WorkingModel& model, const Likelihood& likelihood) {
  if (model.problem.terms == 0 && !model.basis().absorbs) refuse_formula("it has no terms");
  if (spare_rows(model) < static_cast<double>(likelihood.parameters.size()) &&
      !likelihood.parameters.empty()) {
    throw InputError(fmt::format("{} observations are too few for {} terms and the family {}",
                                 model.problem.all_observations(), model.design->flat,
                                 likelihood.name));
  }
  for (const GroupedTerm& term : model.design->grouped) {
    if (!has_single_trials(model) || static_cast<double>(term.cells) < model.problem.observations)
      continue;
    throw InputError(
        fmt::format("each level of {} has one yes or no, which cannot show how the levels vary",
                    printable(model.basis().groups[term.group.value()].label)),
        "leave out that group term");
  }
}

// Many rows make the second fit costly, and Pearson's statistic a sure guide to whether it is due.
bool may_be_overdispersed(const WorkingModel& model, const Iterate& mode) {
  if (has_single_trials(model) || spare_rows(model) < 2) return false;
  const double df = model.problem.observations - static_cast<double>(model.design->size());
  return model.reference->rows < 20'000 || df < 1000 ||
         mode.linear->problem.raw_squares[0] > df + std::sqrt(2 * df);
}

}  // namespace

FamilyFit fit_likelihood(const Passes& passes, const Reference& reference,
                         const FitOptions& options) {
  const auto model = std::make_shared<const WorkingModel>(reference.totals, options);
  const Estimate estimate = options.estimate;
  FamilyFit fit;
  fit.likelihood = likelihood_of(model->basis().family);
  check_estimable(*model, *fit.likelihood);
  Position origin = model->zeros();
  origin.weights = reference.weights;
  LaplaceSearch plain(passes, *fit.likelihood, model, estimate, origin);

  // Robust errors allow for overdispersion by themselves.
  const bool is_trusted = options.errors.is_classical();
  std::optional<LaplaceSearch> wider;
  if (estimate == Estimate::bayes && fit.likelihood->overdispersed != nullptr && !options.noise &&
      is_trusted && may_be_overdispersed(*model, plain.mode())) {
    wider.emplace(passes, *fit.likelihood->overdispersed, model, estimate, origin, &plain.mode());
    if (wider->log_density() < plain.log_density() + overdispersion_price) wider.reset();
    if (wider) fit.likelihood = fit.likelihood->overdispersed;
  }
  LaplaceSearch& search = wider ? *wider : plain;
  const Iterate& mode = search.mode();
  fit.parameters = mode.parameters;
  fit.linear = mode.linear;
  fit.variances = mode.variances;
  fit.scales = search.scales();
  fit.position = mode.position;
  if (estimate == Estimate::ml) fit.extra_information = search.extra_information();
  if (estimate != Estimate::bayes) {
    fit.position.add(1, mode.step);
    return fit;
  }

  const auto [step, shift] = search.step_to_mean();
  const bool is_skewed = shift > most_mean_shift || (fit.likelihood->tail_df != nullptr &&
                                                     spare_rows(*model) < few_spare_rows);
  if (!is_skewed || !is_trusted || !model->design->blocks.empty() || model->problem.absorption ||
      !sample_posterior(passes, search.parameter_variables(), search.parameter_spreads(), fit))
    fit.position.add(1, step);
  return fit;
}

}  // namespace suitei::regression::detail
