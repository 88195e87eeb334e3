#include "regression/fit/fitted.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "linalg/workers.h"
#include "suitei/error.h"
#include "suitei/limits.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

double noise_of(const Posterior& posterior, const FitOptions& options, double squares,
                double count) {
  const Prior& prior = options.prior;
  if (options.estimate == Estimate::map && prior.noise_shape > 0) {
    return std::sqrt((squares + 2 * prior.noise_rate) / (count + 2 * (prior.noise_shape - 1)));
  }
  if (options.estimate != Estimate::bayes) return std::sqrt(squares / count);
  const double variance = std::inner_product(posterior.shares.begin(), posterior.shares.end(),
                                             posterior.noise_variances.begin(), 0.0);
  return prior.noise_sd.value_or(std::sqrt(variance));
}

void add_classical_figures(const LeastSquares& fit, std::size_t response, ResponseSummary& report) {
  const NormalEquations& problem = fit.problem;
  const double count = problem.all_observations();
  const double squares = fit.squares[response];
  report.log_likelihood =
      (problem.log_precisions - count * (std::log(2 * std::numbers::pi * squares / count) + 1)) / 2;
  const double df = problem.observations - static_cast<double>(fit.factor.rank());
  const double slopes = static_cast<double>(fit.factor.rank()) - (problem.intercept ? 1 : 0);
  if (df <= 0) return;
  report.adjusted_r_squared =
      1 - (1 - report.r_squared) * (count - (problem.is_centred() ? 1 : 0)) / df;
  if (slopes == 0 || std::isnan(report.r_squared)) return;
  const std::size_t column = problem.terms + response;
  const double explained = (problem.gram[column][column] - fit.factor.residual(response)).high;
  report.f_statistic = std::max(explained, 0.0) / slopes / (squares / df);
  report.f_p_value = f_test_p_value(report.f_statistic, slopes, df);
}

ResponseSummary describe_response(const Fitted& fitted, const LeastSquares& fit,
                                  std::size_t response) {
  const NormalEquations& problem = fit.problem;
  const Posterior& posterior = fitted.posterior(response);
  const SparsePosterior* const sparse = fitted.estimates.sparse(response);
  const Estimate estimate = fitted.options.estimate;
  ResponseSummary report = posterior.report;
  report.response = fitted.responses[response];
  double squares = fit.squares[response];
  if (sparse != nullptr) {
    squares = sparse->residual_squares();
  } else if (estimate != Estimate::ml) {
    squares = problem.residual_squares(response, posterior.weights);
  }
  report.noise_sd = estimate == Estimate::ml && sparse != nullptr
                        ? std::sqrt(posterior.noise_variances[0])
                        : noise_of(posterior, fitted.options, squares, problem.all_observations());
  if (fitted.summary.residual_df > 0)
    report.residual_sd = std::sqrt(squares / fitted.summary.residual_df);
  const auto share_of = [&](double total) {
    return total > 1e-31 * problem.raw_squares[response] ? 1 - squares / total : not_available;
  };
  report.r_squared_centred = share_of(problem.centred_squares[response]);
  report.r_squared_uncentred = share_of(problem.raw_squares[response]);
  report.r_squared = fitted.summary.has_intercept || problem.absorption
                         ? report.r_squared_centred
                         : report.r_squared_uncentred;
  if (problem.absorption)
    report.r_squared_within =
        share_of(problem.gram.high[problem.terms + response][problem.terms + response]);
  if (estimate == Estimate::ml && sparse == nullptr) add_classical_figures(fit, response, report);
  report.deviance = -2 * report.log_likelihood;
  double parameters = static_cast<double>(fitted.summary.rank) + 1;
  if (sparse != nullptr) {
    // As in lme4: the weights that are not shrunk, the covariances and the noise.
    const Equations& equations = sparse->system().equations();
    std::size_t count = equations.flat + (problem.absorption ? problem.absorption->rank : 0) + 1;
    for (const ScaledBlock& block : equations.blocks) count += block.width * (block.width + 1) / 2;
    parameters = static_cast<double>(count);
  }
  report.aic = report.deviance + 2 * parameters;
  report.bic = report.deviance + std::log(problem.all_observations()) * parameters;
  if (estimate != Estimate::bayes)
    report.log_evidence = report.noise_shape = report.noise_rate = not_available;
  return report;
}

// Categories that were probably not meant as such, or as distinct.
void check_levels(const Variable& variable, const std::vector<std::string>& levels,
                  std::uint64_t rows, std::vector<Warning>& warnings) {
  // Only the codes of groups run to more.
  if (levels.size() > limits::regression_terms) return;
  const std::string column = printable(variable.stem);
  std::map<std::string, std::string> spellings;
  std::size_t numbers = 0;
  bool reported = false;
  for (const std::string& level : levels) {
    numbers += level_number(level) ? 1 : 0;
    std::string key = io::fold(level_value(level));
    if (key.ends_with('.')) key.pop_back();
    const auto [entry, is_new] = spellings.emplace(std::move(key), level);
    if (is_new || std::exchange(reported, true)) continue;
    warnings.push_back(warning::similar_categories(
        fmt::format("column '{}' has both '{}' and '{}'; they count as two categories", column,
                    printable(entry->second), printable(level))));
  }
  if (levels.size() == 1) {
    warnings.push_back(
        warning::constant_terms(fmt::format("column '{}' has only one category", column)));
  } else if (!variable.declared && 2 * numbers > levels.size()) {
    warnings.push_back(warning::numbers_as_categories(
        fmt::format("column '{}' is text, so its numbers count as categories; "
                    "write factor() if that is meant",
                    column)));
  } else if (!variable.declared && levels.size() > 20 && 2 * levels.size() > rows) {
    warnings.push_back(
        warning::many_categories(fmt::format("column '{}' has {} categories in {} rows; "
                                             "does it only identify them?",
                                             column, levels.size(), rows)));
  }
}

void report_columns(Fitted& fitted, const LeastSquares& fit) {
  Summary& summary = fitted.summary;
  std::vector<std::string> constant;
  std::vector<std::string> dependent;
  std::vector<std::string> left_to_prior;
  // Least squares may have left out the levels of large factors, which the prior never drops.
  const bool is_factored = fit.problem.terms == summary.terms.size();
  for (std::size_t term = 0; term < summary.terms.size(); ++term) {
    const std::string& name = summary.terms[term];
    if (fitted.is_dropped(0, term)) {
      summary.dropped_terms.push_back(name);
      (!is_factored || fit.problem.is_constant(term) ? constant : dependent).push_back(name);
    } else if (is_factored && !fit.factor.is_kept(term) && !summary.is_in_curve[term] &&
               summary.observations > static_cast<double>(summary.rank)) {
      left_to_prior.push_back(name);
    }
  }
  const auto report = [&](const auto& names, WarningCode code, std::string_view text) {
    if (!names.empty())
      summary.warnings.push_back(code(fmt::format("{}: {}", text, list_names(names))));
  };
  report(
      constant, warning::constant_terms,
      fitted.absorption ? "dropped as explained by the absorbed effects" : "dropped as constant");
  report(dependent, warning::dependent_terms, "dropped as dependent on earlier terms");
  report(left_to_prior, warning::dependent_terms,
         "dependent on earlier terms, so only the prior tells them apart");
  const std::size_t kept = summary.terms.size() - summary.dropped_terms.size();
  if (!is_factored && summary.prior == "weak" && summary.rank < kept) {
    summary.warnings.push_back(warning::dependent_terms(fmt::format(
        "the rows determine only {} of the {} terms, so only the prior tells some apart",
        summary.rank, kept)));
  }
  const Layout& layout = fitted.layout();
  for (std::size_t variable = 0; variable < layout.levels().size(); ++variable) {
    check_levels(layout.basis().variables[variable], layout.levels()[variable], summary.rows,
                 summary.warnings);
  }
}

// Shares that sum to 1 are often given where counts are meant.
std::string doubt_about_weights(const Totals& totals) {
  const double observations = totals.observations.high;
  if (observations > static_cast<double>(totals.rows) / 4 &&
      (observations > 1.001 || totals.rows < 2))
    return {};
  return fmt::format(
      "frequency weights count observations, and these make only {:.6g} of {} rows; if they are "
      "relative, scale them to a mean of 1, or give them as precision weights",
      observations, totals.rows);
}

void report_fit(Fitted& fitted, const LeastSquares& fit) {
  Summary& summary = fitted.summary;
  if (summary.dropped_rows > 0) {
    summary.warnings.push_back(warning::dropped_rows(
        fmt::format("dropped {} of {} rows for missing values", summary.dropped_rows,
                    summary.rows + summary.dropped_rows)));
  }
  for (const auto& [label, moments] : fitted.layout().basis().facts.moments) {
    if (moments.count >= static_cast<double>(summary.rows)) continue;
    summary.warnings.push_back(warning::first_batch(
        fmt::format("{} keeps the mean and sd of the first {} rows; give them in the formula, or "
                    "fit all the rows at once",
                    printable(label), moments.count)));
  }
  for (std::size_t response = 0; response < fitted.responses.size(); ++response) {
    if (!fitted.family && fit.is_exact(response)) {
      summary.warnings.push_back(
          warning::exact_fit(fmt::format("the terms fit {} exactly, so the data shows no noise",
                                         printable(fitted.responses[response]))));
    }
  }
  if (!fitted.family && fitted.options.estimate == Estimate::ml && summary.residual_df <= 0) {
    summary.warnings.push_back(
        warning::saturated("there are no more observations than terms, so the fit "
                           "passes through every row and the noise cannot be estimated"));
  }
  summary.warnings.insert(summary.warnings.end(), fitted.estimates.warnings.begin(),
                          fitted.estimates.warnings.end());
}

}  // namespace

void check_has_rows(const Totals& totals) {
  if (totals.rows == 0) {
    throw InputError(totals.dropped_rows == 0
                         ? "there are no rows to fit"
                         : fmt::format("all {} rows have a missing value", totals.dropped_rows),
                     totals.dropped_rows == 0
                         ? ""
                         : "look for an empty column, and leave it out of the formula");
  }
}

Fitted::Fitted(Statistics rows, FitOptions fit_options, const RunOptions& run, KnownScales known,
               std::shared_ptr<const FamilyFit> family_fit)
    : statistics(std::move(rows)),
      options(standard_form(std::move(fit_options))),
      family(std::move(family_fit)) {
  const Totals& totals = statistics.totals();
  const Workers workers(run.threads, [&] {
    if (run.on_progress) run.on_progress(totals.rows + totals.dropped_rows);
  });
  check_has_rows(totals);
  selection = layout().select();
  if (selection.names.empty() && !layout().basis().absorbs) refuse_formula("it has no terms");
  for (const Variable& response : layout().basis().responses) responses.push_back(response.label);
  const std::string weights_doubt = doubt_about_weights(totals);
  try {
    estimates = family ? family_estimates(*family, options)
                       : solve(totals, selection, options, std::move(known));
  } catch (const InputError& error) {
    if (weights_doubt.empty()) throw;
    throw InputError(weights_doubt + '\n' + error.what());
  }

  const std::unique_ptr<const FirstFit> first = std::move(estimates.first);
  const auto& [problem, fit] = *first;
  absorption = estimates.absorption;

  summary.formula = layout().basis().formula.text;
  summary.estimate = options.estimate;
  summary.reml = options.reml;
  summary.prior = estimates.prior;
  summary.prior_is_fallback =
      options.prior.scale == PriorScale::weak && summary.prior == "adaptive";
  for (std::size_t group = 0; absorption && group < layout().basis().groups.size(); ++group) {
    const auto factor = std::ranges::find(
        absorption->factors, totals.scheme->groups[group].grouping, &Absorption::Factor::grouping);
    summary.absorbed.push_back({layout().basis().groups[group].label, factor->levels});
  }
  summary.terms = selection.names;
  summary.has_intercept = selection.has_intercept();
  summary.rows = totals.rows;
  summary.dropped_rows = totals.dropped_rows;
  summary.observations = problem.all_observations();
  summary.rank = estimates.rank;
  summary.residual_df = summary.observations - static_cast<double>(summary.rank);
  count_curves(*this);
  summary.warnings = totals.warnings;
  const std::vector<Warning>& doubts = layout().basis().warnings;
  summary.warnings.insert(summary.warnings.end(), doubts.begin(), doubts.end());
  if (!weights_doubt.empty()) summary.warnings.push_back(warning::small_weights(weights_doubt));
  if (family) describe_family(*this);
  for (std::size_t response = 0; !family && response < responses.size(); ++response) {
    summary.responses.push_back(describe_response(*this, fit, response));
  }
  report_columns(*this, fit);
  report_fit(*this, fit);
}

std::vector<double> Fitted::coefficients(std::size_t response) const {
  const std::vector<double>& known = options.prior.known_weights;
  if (!known.empty() && options.estimate != Estimate::ml) return known;
  return estimates.coefficients.means(posterior(response));
}

std::string list_names(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 8;
  std::string text;
  for (std::size_t index = 0; index < std::min(names.size(), shown); ++index) {
    text += (index > 0 ? ", " : "") + printable(names[index]);
  }
  return names.size() > shown ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

}  // namespace suitei::regression::detail
