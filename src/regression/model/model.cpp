#include "suitei/regression/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/kernels.h"
#include "regression/diagnostics/second_pass.h"
#include "suitei/error.h"

namespace suitei::regression {
namespace {

using detail::Matrix;

const detail::Posterior& posterior_of(const detail::Fitted& fitted, std::size_t response) {
  if (response >= fitted.responses.size()) {
    throw InvalidArgument(fmt::format("there is no response {}: the model has {}, counted from 0",
                                      response, fitted.responses.size()));
  }
  return fitted.estimates.posteriors[response];
}

// Axes by raw coefficients.
Matrix coefficient_coordinates(const detail::Fitted& fitted, const detail::Posterior& posterior) {
  return posterior.frame->locate(fitted.coefficient_vectors(0, fitted.centres.size())).values;
}

std::vector<detail::Functional> coefficient_functions(const detail::Fitted& fitted,
                                                      const detail::Posterior& posterior,
                                                      std::size_t first, std::size_t count) {
  std::vector<detail::Functional> functions;
  for (std::size_t term = first; term < first + count; ++term)
    functions.push_back(fitted.coefficient_function(posterior, term));
  return functions;
}

// The mean of the parts' covariances, were they Normal, and their means by part.
std::pair<Matrix, Matrix> covariance_parts(const detail::Fitted& fitted,
                                           const detail::Posterior& posterior) {
  const std::size_t size = fitted.centres.size();
  if (posterior.mixture) {
    const auto functions = coefficient_functions(fitted, posterior, 0, size);
    Matrix within(size, size);
    for (std::size_t i = 0; i < size; ++i) {
      std::vector<double> sums(posterior.mixture->weights().size());
      for (std::size_t part = 0; part < posterior.shares.size(); ++part) {
        detail::add_scaled(sums.data(), posterior.shares[part] * posterior.noise_variances[part],
                           posterior.mixture->covariances(part, functions[i]).data(), sums.size());
      }
      for (std::size_t j = i; j < size; ++j)
        within[i][j] = within[j][i] = detail::evaluate(functions[j], sums);
    }
    Matrix offsets;
    Matrix leverages;
    posterior.mixture->project(functions, offsets, leverages);
    return {std::move(within), offsets.transposed()};
  }
  Matrix within = coefficient_coordinates(fitted, posterior);
  Matrix offsets = detail::multiply(posterior.offsets, within);
  std::vector<double> variances(within.rows());
  for (std::size_t part = 0; part < offsets.rows(); ++part) {
    detail::add_scaled(variances.data(), posterior.shares[part] * posterior.noise_variances[part],
                       posterior.spreads[part], variances.size());
  }
  for (std::size_t axis = 0; axis < within.rows(); ++axis) {
    for (double& value : std::span(within[axis], size)) value *= std::sqrt(variances[axis]);
  }
  return {detail::multiply(within.transposed(), within), std::move(offsets)};
}

// Classical standard errors are the scale of a t law; Bayesian ones are its standard deviation.
double variance_factor(const detail::Fitted& fitted, const detail::Posterior& posterior) {
  if (fitted.options.estimate == Estimate::map) return not_available;
  return fitted.options.estimate == Estimate::ml ? 1 : detail::t_variance(posterior.df);
}

void add_term_figures(const detail::Fitted& fitted, std::size_t response, double level,
                      ResponseSummary& report) {
  const detail::Posterior& posterior = fitted.estimates.posteriors[response];
  const std::size_t terms = fitted.centres.size();
  report.coefficients = fitted.coefficients(response);
  for (std::size_t term = 0; term < terms; ++term) {
    if (posterior.frame->is_dropped(term)) report.coefficients[term] = not_available;
  }
  report.standard_errors = report.lower = report.upper = report.t_values = report.p_values =
      std::vector<double>(terms, not_available);
  if (fitted.options.estimate == Estimate::map) return;

  const detail::Projection::Coverage coverage{level,
                                              detail::two_sided_quantile(level, posterior.df)};
  constexpr std::size_t batch = 64;
  for (std::size_t first = 0; first < terms; first += batch) {
    const std::size_t count = std::min(batch, terms - first);
    detail::Projection projection =
        posterior.mixture
            ? detail::Projection(posterior, coefficient_functions(fitted, posterior, first, count))
            : detail::Projection(posterior, fitted.coefficient_vectors(first, count));
    for (std::size_t term = first; term < first + count; ++term) {
      const double estimate = report.coefficients[term];
      if (std::isnan(estimate)) continue;
      const auto spread = projection.spread(term - first, 0, &coverage);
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

}  // namespace

Model::Model(Statistics statistics, FitOptions options, const RunOptions& run)
    : fitted_(std::make_shared<const detail::Fitted>(std::move(statistics),
                                                     needing_one_pass(std::move(options)), run)) {}

Model fit(const Data& data, const Formula& formula, const FitOptions& options,
          const RunOptions& run) {
  detail::check_errors_apply(options, data);
  FitOptions first_pass = detail::standard_form(options);
  first_pass.errors = {};
  return Model(Statistics(data, formula, run), first_pass, run).reviewed(data, options.errors, run);
}

Model Model::reviewed(const Data& data, const ErrorOptions& errors, const RunOptions& run) const {
  return with(detail::review_rows(*fitted_, data, errors, run));
}

Model Model::with(std::shared_ptr<const detail::Review> review) const {
  Model model = *this;
  model.review_ = std::move(review);
  return model;
}

const std::vector<Warning>& Model::warnings() const {
  return review_ ? review_->warnings : fitted_->summary.warnings;
}
const std::vector<std::string>& Model::terms() const { return fitted_->summary.terms; }
const std::vector<std::string>& Model::responses() const { return fitted_->responses; }
const Statistics& Model::statistics() const { return fitted_->statistics; }
const FitOptions& Model::options() const { return review_ ? review_->options : fitted_->options; }

Summary Model::summary(double level) const {
  detail::check_level(level);
  Summary result = fitted_->summary;
  result.level = level;
  for (std::size_t response = 0; response < result.responses.size(); ++response) {
    add_term_figures(*fitted_, response, level, result.responses[response]);
    const detail::Posterior& posterior = fitted_->estimates.posteriors[response];
    if (!posterior.mixture) continue;
    result.responses[response].groups = describe_groups(
        statistics().totals(), *fitted_->estimates.hierarchy, posterior, options().estimate, level);
  }
  detail::add_tests(*fitted_, review(), result);
  return result;
}

std::vector<double> Model::coefficients(std::size_t response) const {
  posterior_of(*fitted_, response);
  return fitted_->coefficients(response);
}

// The mean of the parts' covariances, plus the covariance of their means.
std::vector<double> Model::covariance(std::size_t response) const {
  const detail::Posterior& posterior = posterior_of(*fitted_, response);
  if (!options().errors.is_classical())
    return detail::robust_covariance(*fitted_, *review_, response);
  const std::size_t size = terms().size();
  auto [within, between] = covariance_parts(*fitted_, posterior);
  for (std::size_t part = 0; part < between.rows(); ++part) {
    for (double& value : std::span(between[part], size)) value *= std::sqrt(posterior.shares[part]);
  }
  between = detail::multiply(between.transposed(), between);
  const double factor = variance_factor(*fitted_, posterior);
  std::vector<double> result(size * size, not_available);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      if (posterior.frame->is_dropped(i) || posterior.frame->is_dropped(j)) continue;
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
  const std::vector<double> mean = coefficients(response);
  require_memory(static_cast<double>(count) * static_cast<double>(mean.size() + 1) * sizeof(double),
                 fmt::format("making {} draws", count));
  const Matrix coordinates =
      posterior.mixture ? Matrix() : coefficient_coordinates(*fitted_, posterior);
  const auto functions =
      coefficient_functions(*fitted_, posterior, 0, posterior.mixture ? mean.size() : 0);
  Random random(seed, response);
  Draws draws;
  draws.coefficients.reserve(count * mean.size());
  for (std::size_t index = 0; index < count; ++index) {
    std::size_t part = 0;
    for (double left = random.uniform(); part + 1 < posterior.shares.size(); ++part) {
      left -= posterior.shares[part];
      if (left < 0) break;
    }
    const double shape = posterior.df / 2;
    const double precision = std::isinf(shape) ? 1 : detail::draw_gamma(shape, random) / shape;
    const double sd =
        draws.noise_sd.emplace_back(std::sqrt(posterior.noise_variances[part] / precision));
    double* weights =
        &*draws.coefficients.insert(draws.coefficients.end(), mean.begin(), mean.end());
    if (posterior.mixture) {
      const std::vector<double> errors = posterior.mixture->draw_errors(part, sd, random);
      for (std::size_t term = 0; term < mean.size(); ++term)
        weights[term] += detail::evaluate(functions[term], errors);
    }
    for (std::size_t axis = 0; axis < coordinates.rows(); ++axis) {
      const double error = sd * std::sqrt(posterior.spreads[part][axis]) * random.normal();
      detail::add_scaled(weights, posterior.offsets[part][axis] + error, coordinates[axis],
                         mean.size());
    }
  }
  return draws;
}

Model Model::update(const Data& data, const RunOptions& run) const {
  needing_one_pass(options());
  Statistics all = statistics();
  all.add(data, run);
  return Model(std::move(all), options(), run);
}

Model Model::merge(const Model& other) const {
  if (options().estimate != other.options().estimate || options().reml != other.options().reml ||
      options().prior != other.options().prior) {
    throw InvalidArgument("cannot merge: the models have different estimates or priors",
                          "a model saved by release 0.1.0 keeps the prior scale 'integrate'");
  }
  needing_one_pass(other.options());
  Statistics all = statistics();
  all.merge(other.statistics());
  return Model(std::move(all), options());
}

}  // namespace suitei::regression
