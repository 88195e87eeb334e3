#include "regression/inference/review.h"

#include <algorithm>
#include <cmath>

#include "regression/inference/sandwich.h"

namespace suitei::regression::detail {
namespace {

// The raw coefficients of one response as estimated functions. They are located on first use,
// since terms of one column each need only their t values.
class Coefficients {
 public:
  Coefficients(const Fitted& fitted, std::size_t response, const ResponseSummary& report)
      : fitted_(fitted), posterior_(fitted.posterior(response)), report_(report) {}

  Estimated operator[](std::size_t term) {
    const double* row = loadings()[term];
    return {report_.coefficients[term], {row, row + loadings_.columns()}};
  }
  /// Of the test of `terms` from `given` on. Satterthwaite's, if the law has none for all tests.
  [[nodiscard]] double test_df(const ErrorLaw& law, std::span<const std::size_t> terms,
                               std::size_t given) const {
    if (!std::isinf(law.df)) return law.df;
    return posterior_.test_df(fitted_.estimates.coefficients.forms_of(terms), given);
  }
  bool is_estimable(std::size_t term) {
    loadings();
    return estimable_[term];
  }

 private:
  const Matrix& loadings() {
    if (loadings_.rows() > 0) return loadings_;
    auto located = posterior_.loadings(fitted_.estimates.coefficients.all_forms());
    estimable_ = std::move(located.estimable);
    return loadings_ = located.values.transposed();
  }

  const Fitted& fitted_;
  const Posterior& posterior_;
  const ResponseSummary& report_;
  Matrix loadings_;
  std::vector<bool> estimable_;
};

// For each term of the formula, its places in Summary::terms.
std::vector<std::vector<std::size_t>> places_of_terms(const Fitted& fitted) {
  const Layout& layout = fitted.layout();
  std::vector<std::vector<std::size_t>> places(layout.basis().terms.size());
  std::size_t term = 0;
  std::size_t place = layout.basis().intercept ? 1 : 0;
  for (const std::size_t column : fitted.selection.columns) {
    while (column >= layout.term_start(term + 1)) ++term;
    places[term].push_back(place++);
  }
  return places;
}

// By label, since a truth value may be two variables.
bool is_within(const Basis& basis, const Term& part, const Term& whole) {
  const auto label = [&](std::size_t variable) -> auto& { return basis.variables[variable].label; };
  return part.size() < whole.size() &&
         std::ranges::all_of(
             part,
             [&](std::size_t variable) {
               return std::ranges::count(whole, label(variable), label) > 0;
             });
}

void follow_meat(Coefficients& coefficients, const ErrorLaw& law, const Summary& summary,
                 ResponseSummary& report) {
  const double half_width = two_sided_quantile(summary.level, law.df);
  std::vector<Estimated> slopes;
  for (std::size_t term = 0; term < report.coefficients.size(); ++term) {
    const double estimate = report.coefficients[term];
    if (std::isnan(estimate)) continue;
    const double error = report.standard_errors[term] = law.standard_error(coefficients[term]);
    report.lower[term] = estimate - half_width * error;
    report.upper[term] = estimate + half_width * error;
    report.t_values[term] = error > 0 ? estimate / error : not_available;
    report.p_values[term] = error > 0 ? two_sided_p_value(estimate / error, law.df) : not_available;
    if (term > 0 || !summary.has_intercept) slopes.push_back(coefficients[term]);
  }
  const TermTest all = wald_test(std::move(slopes), 0, law);
  report.f_statistic = all.f_statistic;
  report.f_p_value = all.p_value;
}

void add_coefficient_dfs(const Coefficients& coefficients, const ErrorLaw& law, double level,
                         ResponseSummary& report) {
  for (std::size_t term = 0; term < report.coefficients.size(); ++term) {
    if (std::isnan(report.coefficients[term])) continue;
    const double df = report.coefficient_df[term] = coefficients.test_df(law, {&term, 1}, 0);
    if (df == law.df || std::isnan(report.t_values[term])) continue;
    const double half_width = two_sided_quantile(level, df) * report.standard_errors[term];
    report.lower[term] = report.coefficients[term] - half_width;
    report.upper[term] = report.coefficients[term] + half_width;
    report.p_values[term] = two_sided_p_value(report.t_values[term], df);
  }
}

// Type II: a term is tested in the model without the interactions that contain it.
TermTest test_term(const Basis& basis, std::span<const std::vector<std::size_t>> places,
                   std::size_t term, std::size_t dropped, Coefficients& coefficients,
                   const ErrorLaw& law, const ResponseSummary& report) {
  std::vector<std::size_t> kept;
  const auto take = [&](std::size_t index) {
    for (const std::size_t place : places[index]) {
      if (std::isnan(report.coefficients[place])) {
        --dropped;
      } else {
        kept.push_back(place);
      }
    }
  };
  for (std::size_t other = term + 1; other < places.size(); ++other) {
    if (is_within(basis, basis.terms[term], basis.terms[other])) take(other);
  }
  const std::size_t given = kept.size();
  take(term);
  std::vector<Estimated> functions;
  for (const std::size_t place : kept) {
    // A column that was dropped from another term could take this one's place.
    if (dropped > 0 && !coefficients.is_estimable(place)) return {};
    if (kept.size() == 1 && given == 0) {
      return {{},
              1,
              std::pow(report.t_values[place], 2),
              report.p_values[place],
              report.coefficient_df[place]};
    }
    functions.push_back(coefficients[place]);
  }
  ErrorLaw own = law;
  own.df = coefficients.test_df(law, kept, given);
  return wald_test(std::move(functions), given, own);
}

// Names the covariates that change the noise's sd by a fifth or more, from end to end.
void describe_noise(const Basis& basis, const VarianceFunction& variance, ResponseSummary& report) {
  report.noise = Noise::uneven;
  for (const auto& [covariate, means, variances] : variance.curves) {
    const auto [least, most] = std::ranges::minmax(means);
    if (most - least < 2 * std::log(1.2)) continue;
    std::string name = "the fitted value";
    if (covariate.kind == Covariate::Kind::number) name = basis.inputs[covariate.index].name;
    if (covariate.kind == Covariate::Kind::category) name = basis.variables[covariate.index].stem;
    report.noise_covariates.push_back(std::move(name));
  }
}

}  // namespace

ErrorLaw error_law(const Fitted& fitted, const Review& review, std::size_t response) {
  const Posterior& posterior = fitted.posterior(response);
  if (review.meats.empty()) return {posterior.noise_variances[0], nullptr, posterior.df};
  return {posterior.noise_variances[0], &review.meats[response], review.test_df};
}

void add_tests(const Fitted& fitted, const Review& review, Summary& summary) {
  summary.warnings = review.warnings;
  summary.suggested_family = review.suggested_family;
  for (std::size_t response = 0; response < review.noise.size(); ++response) {
    if (const auto& variance = review.noise[response].variance)
      describe_noise(fitted.layout().basis(), *variance, summary.responses[response]);
  }
  if (!review.options.errors.is_classical()) summary.test_df = review.test_df;
  if (summary.estimate == Estimate::ml || !review.options.errors.is_classical())
    summary.errors = describe_errors(review.options.errors);
  if (summary.estimate != Estimate::ml) return;
  const Basis& basis = fitted.layout().basis();
  const auto places = places_of_terms(fitted);
  for (std::size_t response = 0; response < summary.responses.size(); ++response) {
    ResponseSummary& report = summary.responses[response];
    const ErrorLaw law = error_law(fitted, review, response);
    summary.test_df = law.df;
    Coefficients coefficients(fitted, response, report);
    if (law.meat != nullptr) follow_meat(coefficients, law, summary, report);
    add_coefficient_dfs(coefficients, law, summary.level, report);
    for (std::size_t term = 0; term < places.size(); ++term) {
      // The columns of a smooth are shrunk, so their number is not its degrees of freedom.
      if (std::ranges::any_of(basis.terms[term], [&](std::size_t variable) {
            return basis.variables[variable].is_smooth();
          }))
        continue;
      TermTest& test = report.term_tests.emplace_back(
          test_term(basis, places, term, summary.dropped_terms.size(), coefficients, law, report));
      for (const std::size_t variable : basis.terms[term]) {
        test.term += (test.term.empty() ? "" : ":") + basis.variables[variable].label;
      }
    }
  }
}

std::vector<double> robust_covariance(const Fitted& fitted, const Review& review,
                                      std::size_t response) {
  const LinearForms forms = fitted.estimates.coefficients.all_forms();
  const std::size_t size = fitted.summary.terms.size();
  const Matrix covariance = sandwich(fitted.posterior(response).loadings(forms).values.transposed(),
                                     review.meats[response]);
  std::vector<double> entries;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      entries.push_back(fitted.is_dropped(response, i) || fitted.is_dropped(response, j)
                            ? not_available
                            : covariance[i][j]);
    }
  }
  return entries;
}

}  // namespace suitei::regression::detail
