#include "suitei/regression/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "regression/diagnostics/knot_check.h"
#include "regression/diagnostics/second_pass.h"
#include "regression/model/family_model.h"
#include "regression/noise/symmetric.h"
#include "regression/statistics/accumulate.h"
#include "suitei/error.h"

namespace suitei::regression {
namespace {

const detail::Posterior& posterior_of(const detail::Fitted& fitted, std::size_t response) {
  if (response >= fitted.responses.size()) {
    throw InvalidArgument(fmt::format("there is no response {}: the model has {}, counted from 0",
                                      response, fitted.responses.size()));
  }
  return fitted.posterior(response);
}

// Classical standard errors are the scale of a t law; Bayesian ones are its standard deviation.
double variance_factor(const detail::Fitted& fitted, const detail::Posterior& posterior) {
  if (fitted.options.estimate == Estimate::map) return not_available;
  return fitted.options.estimate == Estimate::ml ? 1 : detail::t_variance(posterior.df);
}

void add_term_figures(const detail::Fitted& fitted, std::size_t response,
                      const detail::NoiseModel* noise, double level, ResponseSummary& report) {
  const detail::Posterior& posterior = fitted.posterior(response);
  const std::size_t terms = fitted.summary.terms.size();
  report.coefficients = fitted.coefficients(response);
  for (std::size_t term = 0; term < terms; ++term) {
    if (fitted.is_dropped(response, term)) report.coefficients[term] = not_available;
  }
  report.standard_errors = report.lower = report.upper = report.t_values = report.p_values =
      report.coefficient_df = std::vector<double>(terms, not_available);
  if (fitted.options.estimate == Estimate::map) return;

  const detail::Projection::Coverage coverage{level,
                                              detail::two_sided_quantile(level, posterior.df)};
  constexpr std::size_t batch = 64;
  for (std::size_t first = 0; first < terms; first += batch) {
    const std::size_t count = std::min(batch, terms - first);
    const auto spreads = detail::spreads_of(
        posterior, noise, fitted.estimates.coefficients.forms(first, count), coverage);
    for (std::size_t term = first; term < first + count; ++term) {
      const double estimate = report.coefficients[term];
      if (std::isnan(estimate)) continue;
      const auto& spread = spreads[term - first];
      report.lower[term] = estimate + spread.lower;
      report.upper[term] = estimate + spread.upper;
      report.standard_errors[term] =
          fitted.options.estimate == Estimate::ml ? spread.scale : spread.sd;
      if (fitted.options.estimate == Estimate::ml && spread.scale > 0) {
        report.t_values[term] = estimate / spread.scale;
        report.p_values[term] = detail::two_sided_p_value(report.t_values[term], posterior.df);
      }
    }
  }
}

FitOptions needing_one_pass(FitOptions options) {
  if (!options.errors.is_classical()) {
    throw InvalidArgument(
        "robust standard errors need a second pass over all the rows, so they "
        "cannot be updated or merged",
        "fit again on all the rows");
  }
  return options;
}

Statistics sufficient(Statistics statistics) {
  detail::require_sufficient_sums(statistics.totals().layout.basis());
  return statistics;
}

}  // namespace

Model::Model(Statistics statistics, FitOptions options, const RunOptions& run)
    : fitted_(std::make_shared<const detail::Fitted>(sufficient(std::move(statistics)),
                                                     needing_one_pass(std::move(options)), run)),
      review_(detail::review_sample(*fitted_, run)) {}

Model fit(const Data& data, const Formula& formula, const FitOptions& options,
          const RunOptions& run) {
  detail::check_errors_apply(options, true);
  FitOptions first_pass = detail::standard_form(options);
  const auto source = detail::Source::open(data, detail::named_columns(formula));
  std::vector bases = {detail::plan_basis(data, *source, formula, run)};
  if (bases[0]->family != Family::gaussian) {
    const Data rows = options.errors.is_classical() && bases[0]->facts.knots.empty()
                          ? data
                          : detail::repeatable(data, source);
    return detail::fit_families(bases, rows, *source, first_pass, run)[0].reviewed(
        rows, options.errors, run);
  }
  detail::check_errors_apply(options, detail::is_repeatable(data));
  first_pass.errors = {};
  auto totals =
      std::make_shared<const detail::Totals>(std::move(detail::accumulate(bases, *source, run)[0]));
  return Model(Statistics(std::move(totals)), first_pass, run)
      .refined(data, run)
      .reviewed(data, options.errors, run);
}

Model Model::refined(const Data& data, const RunOptions& run) const {
  const detail::SharedBasis basis =
      detail::with_more_knots(fitted_->layout().basis(), *fitted_, data, run);
  if (!basis) return *this;
  const auto source = detail::Source::open(data, detail::names_of(basis->inputs));
  auto totals = std::make_shared<const detail::Totals>(
      std::move(detail::accumulate({&basis, 1}, *source, run)[0]));
  return Model(Statistics(std::move(totals)), fitted_->options, run).refined(data, run);
}

Model Model::reviewed(const Data& data, const ErrorOptions& errors, const RunOptions& run) const {
  return {fitted_, detail::review_rows(*fitted_, *review_, data, errors, run)};
}

const std::vector<Warning>& Model::warnings() const { return review_->warnings; }
const std::vector<std::string>& Model::terms() const { return fitted_->summary.terms; }
const std::vector<std::string>& Model::responses() const { return fitted_->responses; }
const Statistics& Model::statistics() const { return fitted_->statistics; }
const FitOptions& Model::options() const { return review_->options; }

Summary Model::summary(double level) const {
  detail::check_level(level);
  Summary result = fitted_->summary;
  result.level = level;
  for (std::size_t response = 0; response < result.responses.size(); ++response) {
    add_term_figures(*fitted_, response, review_->noise_of(response), level,
                     result.responses[response]);
    if (const detail::SparsePosterior* posterior = fitted_->estimates.sparse(response)) {
      result.responses[response].groups =
          describe_groups(statistics().totals(), *posterior, options().estimate, level);
      result.responses[response].curves = describe_curves(fitted_->layout(), *posterior);
    }
  }
  detail::add_tests(*fitted_, review(), result);
  return result;
}

std::vector<double> Model::coefficients(std::size_t response) const {
  posterior_of(*fitted_, response);
  return fitted_->coefficients(response);
}

std::vector<double> Model::covariance(std::size_t response) const {
  const detail::Posterior& posterior = posterior_of(*fitted_, response);
  if (!review_->meats.empty()) return detail::robust_covariance(*fitted_, *review_, response);
  const std::size_t size = terms().size();
  const detail::LinearForms forms = fitted_->estimates.coefficients.all_forms();
  auto [within, between] = posterior.covariance(forms);
  if (const detail::NoiseModel* noise = review_->noise_of(response); noise && noise->covariance) {
    detail::add_matrix(within, detail::mean_noise_variance(posterior),
                       noise->covariance->added_covariance(forms));
  }
  const double factor = variance_factor(*fitted_, posterior);
  std::vector<double> result(size * size, not_available);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      if (fitted_->is_dropped(response, i) || fitted_->is_dropped(response, j)) continue;
      const bool is_zero = within[i][j] == 0 && !std::isnan(factor);
      result[i * size + j] = (is_zero ? 0 : factor * within[i][j]) + between[i][j];
    }
  }
  return result;
}

Draws Model::draw(std::size_t count, std::uint64_t seed, std::size_t response) const {
  const detail::Posterior& posterior = posterior_of(*fitted_, response);
  if (options().estimate != Estimate::bayes) {
    throw InvalidArgument("only a bayes model has a posterior to draw from");
  }
  require_memory(
      static_cast<double>(count) * static_cast<double>(terms().size() + 1) * sizeof(double),
      fmt::format("making {} draws", count));
  Random random(seed, response);
  const detail::LinearForms forms = fitted_->estimates.coefficients.all_forms();
  Draws draws = posterior.draw(forms, count, random);
  if (const auto& covariance = review_->noise[response].covariance)
    covariance->adjust(forms, coefficients(response), draws);
  if (fitted_->family) std::ranges::fill(draws.noise_sd, not_available);
  return draws;
}

Model Model::update(const Data& data, const RunOptions& run) const {
  Statistics all = sufficient(statistics());
  needing_one_pass(options());
  all.add(data, run);
  return Model(std::move(all), options(), run);
}

Model Model::merge(const Model& other) const {
  Statistics all = sufficient(statistics());
  FitOptions both = detail::merge_options(options(), needing_one_pass(other.options()));
  all.merge(sufficient(other.statistics()));
  return Model(std::move(all), std::move(both));
}

}  // namespace suitei::regression
