#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "report/regression_sections.h"
#include "suitei/regression/compare.h"
#include "suitei/regression/summary.h"

namespace suitei::regression {
namespace {

// Past this, the effects of the levels are left to JSON.
constexpr std::size_t shown_effects = 60;

report::Rows coefficient_cells(const Summary& summary, const ResponseSummary& fit) {
  const double tail = 50 * (1 - summary.level);
  std::vector<std::pair<std::string, const std::vector<double>*>> columns = {
      {"estimate", &fit.coefficients}};
  if (summary.estimate != Estimate::map) {
    columns.insert(columns.end(),
                   {{summary.estimate == Estimate::ml ? "std. error" : "sd", &fit.standard_errors},
                    {figure(tail) + "%", &fit.lower},
                    {figure(100 - tail) + "%", &fit.upper}});
  }
  const bool is_gaussian = summary.family == Family::gaussian;
  if (summary.estimate == Estimate::ml && !fit.groups.empty() && is_gaussian)
    columns.emplace_back("df", &fit.coefficient_df);
  if (summary.estimate == Estimate::ml)
    columns.insert(columns.end(),
                   {{is_gaussian || std::isfinite(summary.test_df) ? "t" : "z", &fit.t_values},
                    {"p", &fit.p_values}});
  report::Rows cells = {{"term"}};
  for (const auto& [heading, values] : columns) cells[0].push_back(heading);
  for (std::size_t term = 0; term < summary.terms.size(); ++term) {
    if (!fit.curves.empty() && summary.is_in_curve[term]) continue;
    cells.push_back({summary.terms[term]});
    for (const auto& [heading, values] : columns)
      cells.back().push_back(
          figure((*values)[term], heading.size() == 1 || heading == "df" ? 3 : 6));
  }
  return cells;
}

report::Rows ratio_cells(const Summary& summary, const ResponseSummary& fit) {
  const double tail = 50 * (1 - summary.level);
  const std::size_t columns = summary.estimate == Estimate::map ? 2 : 4;
  report::Rows cells = {{"term", summary.ratio, figure(tail) + "%", figure(100 - tail) + "%"}};
  for (std::size_t term = summary.has_intercept ? 1 : 0; term < summary.terms.size(); ++term) {
    if (summary.is_in_curve[term]) continue;
    cells.push_back({summary.terms[term], figure(std::exp(fit.coefficients[term])),
                     figure(std::exp(fit.lower[term])), figure(std::exp(fit.upper[term]))});
  }
  for (auto& row : cells) row.resize(columns);
  return cells;
}

std::vector<std::string> family_lines(const Summary& summary) {
  if (summary.family == Family::gaussian) return {};
  std::vector<std::string> lines = {fmt::format("Family: {}", suitei::to_string(summary.family))};
  if (summary.outcomes.size() == 2)
    lines[0] +=
        fmt::format("; '{}' counts as 1, and '{}' as 0", summary.outcomes[1], summary.outcomes[0]);
  if (!summary.overdispersed.empty())
    lines[0] += "; the counts are overdispersed, so they are taken as " + summary.overdispersed;
  for (const auto& [name, value] : summary.family_parameters)
    lines[0] += fmt::format(", {} {}", name, figure(value));
  if (summary.is_sampled) lines.emplace_back("The posterior is not near Normal, so it was sampled");
  return lines;
}

report::Rows curve_cells(const ResponseSummary& fit) {
  report::Rows cells = {{"curve", "knots", "effective df"}};
  for (const CurveSummary& curve : fit.curves) {
    cells.push_back(
        {curve.term, std::to_string(curve.knots), fmt::format("{:.1f}", curve.effective_df)});
  }
  return cells;
}

std::vector<std::string> noise_lines(const Summary& summary, const ResponseSummary& fit) {
  std::vector<std::string> lines = {"Noise sd " + figure(fit.noise_sd)};
  if (fit.noise == Noise::uneven) lines[0] += " on average";
  if (!std::isnan(fit.residual_sd)) {
    lines[0] += fmt::format("; residual sd {} on {} degrees of freedom", figure(fit.residual_sd),
                            figure(summary.residual_df, fit.curves.empty() ? 12 : 6));
  }
  lines.push_back("R-squared " + figure(fit.r_squared));
  if (!summary.absorbed.empty()) {
    lines[1] += fmt::format(", {} within", figure(fit.r_squared_within));
  } else if (!summary.has_intercept)
    lines[1] += fmt::format(" uncentred, {} centred", figure(fit.r_squared_centred));
  if (!std::isnan(fit.adjusted_r_squared))
    lines[1] += "; adjusted " + figure(fit.adjusted_r_squared);
  if (!std::isnan(fit.f_statistic)) {
    lines.push_back(fmt::format(
        "F {} on {} and {} degrees of freedom, p {}", figure(fit.f_statistic),
        summary.terms.size() - summary.dropped_terms.size() - (summary.has_intercept ? 1 : 0),
        figure(summary.test_df, 12), figure(fit.f_p_value, 3)));
  }
  if (!std::isnan(fit.deviance) && std::isnan(fit.adjusted_r_squared)) {
    lines.push_back(
        fmt::format("{} {:.3f}", summary.reml ? "REML criterion" : "Deviance", fit.deviance));
  }
  return lines;
}

std::vector<std::string> closing_lines(const Summary& summary, const ResponseSummary& fit) {
  std::vector<std::string> lines;
  if (summary.family == Family::gaussian) {
    lines = noise_lines(summary, fit);
  } else if (!std::isnan(fit.log_likelihood)) {
    lines.push_back(fmt::format("Log likelihood {:.3f}", fit.log_likelihood));
  }
  if (std::isfinite(fit.aic))
    lines.push_back(fmt::format("AIC {:.3f}; BIC {:.3f}", fit.aic, fit.bic));
  if (!std::isnan(fit.log_evidence))
    lines.push_back(fmt::format("Log evidence {:.3f}", fit.log_evidence));
  if (fit.noise == Noise::uneven) {
    lines.push_back(fmt::format("The noise is uneven{}{}; the intervals allow for that",
                                fit.noise_covariates.empty() ? "" : ", and varies with ",
                                fmt::join(fit.noise_covariates, ", ")));
  }
  if (!fit.pruned_terms.empty()) {
    lines.push_back(fmt::format("ARD pruned {} of the {} terms", fit.pruned_terms.size(),
                                summary.terms.size()));
  }
  if (const auto family = summary.suggested_family) {
    lines.push_back(fmt::format(
        "{} is {}, which Normal noise may not suit; try the family {}", fit.response,
        family == Family::binomial ? "only 0 and 1" : "a count", suitei::to_string(*family)));
  }
  return lines;
}

std::vector<report::Section> group_sections(const Summary& summary, const ResponseSummary& fit) {
  const double tail = 50 * (1 - summary.level);
  report::Section spreads{{}, {{"group", "term", "levels", "sd"}}, {}};
  report::Section effects{
      {}, {{"group effect", "estimate", "sd", figure(tail) + "%", figure(100 - tail) + "%"}}, {}};
  const bool is_correlated =
      std::ranges::any_of(fit.groups, [](const auto& term) { return !term.correlations.empty(); });
  if (is_correlated) spreads.cells[0].emplace_back("correlation");
  for (const GroupSummary& term : fit.groups) {
    spreads.cells.push_back(
        {term.group, term.term, std::to_string(term.levels.size()), figure(term.sd)});
    if (is_correlated)
      spreads.cells.back().push_back(fmt::format("{:.3f}", fmt::join(term.correlations, " ")));
    for (std::size_t level = 0;
         level < term.levels.size() && effects.cells.size() <= shown_effects + 1; ++level) {
      effects.cells.push_back({fmt::format("{}[{}]{}", term.group, term.levels[level],
                                           term.term == "(Intercept)" ? "" : ":" + term.term),
                               figure(term.effects[level]), figure(term.standard_errors[level]),
                               figure(term.lower[level]), figure(term.upper[level])});
    }
  }
  if (effects.cells.size() <= shown_effects + 1) return {effects, spreads};
  spreads.below = {"The JSON summary has the effect of each level"};
  return {spreads};
}

std::vector<report::Section> sections_of(const Summary& summary) {
  std::vector<report::Section> sections;
  for (const ResponseSummary& fit : summary.responses) {
    std::vector<std::string> above;
    if (sections.empty()) {
      above = {summary.formula, fmt::format("{} estimate from {}",
                                            summary.reml ? "reml" : to_string(summary.estimate),
                                            describe_rows(summary.rows, summary.dropped_rows))};
    }
    std::ranges::copy(family_lines(summary), std::back_inserter(above));
    if (sections.empty() && !summary.prior.empty()) {
      above.push_back("Prior: " + summary.prior +
                      (summary.prior_is_fallback
                           ? ", which shrinks the terms, as the rows are too few to estimate them"
                           : ""));
    }
    if (sections.empty() && !summary.errors.empty() && summary.errors != "classical") {
      above.push_back("Standard errors: " + summary.errors);
    }
    for (const auto& [group, levels] :
         std::span(summary.absorbed).first(sections.empty() ? summary.absorbed.size() : 0)) {
      above.push_back(fmt::format("Absorbed {} levels of {}", levels, group));
    }
    if (summary.responses.size() > 1) above.push_back("Response " + fit.response);
    sections.push_back({above, coefficient_cells(summary, fit), {}});
    if (!summary.ratio.empty()) {
      if (report::Rows cells = ratio_cells(summary, fit); cells.size() > 1)
        sections.push_back({{}, std::move(cells), {}});
    }
    if (!fit.curves.empty()) sections.push_back({{}, curve_cells(fit), {}});
    if (!fit.groups.empty())
      std::ranges::copy(group_sections(summary, fit), std::back_inserter(sections));
    std::ranges::copy(closing_lines(summary, fit), std::back_inserter(sections.back().below));
    // The test of a single column is its t test.
    if (std::ranges::none_of(fit.term_tests, [](const TermTest& test) { return test.df > 1; }))
      continue;
    auto& cells = sections.emplace_back().cells = {{"term", "df", "F", "p"}};
    for (const TermTest& test : fit.term_tests) {
      cells.push_back(
          {test.term, std::to_string(test.df), figure(test.f_statistic), figure(test.p_value, 3)});
    }
  }
  return sections;
}

std::vector<report::Section> sections_of(const Comparison& comparison) {
  report::Section section{
      {"Compared on " + describe_rows(comparison.rows, comparison.dropped_rows)},
      {{"formula", "terms", "log evidence", "probability", "LOO RMSE", "AIC", "BIC"}},
      {}};
  for (const Candidate& candidate : comparison.candidates) {
    section.cells.push_back({candidate.formula, std::to_string(candidate.model.terms().size()),
                             fmt::format("{:.3f}", candidate.log_evidence),
                             fmt::format("{:.4f}", candidate.probability),
                             figure(candidate.loo_rmse), figure(candidate.aic),
                             figure(candidate.bic)});
  }
  return {section};
}

}  // namespace

std::string Summary::to_text() const { return report::as_text(sections_of(*this)); }

std::string Summary::to_html() const { return report::as_html(sections_of(*this), warnings); }

std::string Comparison::to_text() const { return report::as_text(sections_of(*this)); }

std::string Comparison::to_html() const { return report::as_html(sections_of(*this), warnings); }

}  // namespace suitei::regression
