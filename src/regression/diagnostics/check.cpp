#include "suitei/regression/check.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "regression/diagnostics/residuals.h"
#include "regression/inference/review.h"
#include "regression/reweighting/family_fit.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression {
namespace {

// Until they are finished, `standardised` holds each residual times the root of its precision.
struct CheckedRows {
  std::vector<std::uint64_t> rows;
  std::vector<double> frequencies;
  std::vector<ResponseCheck> responses;
  /// For each response with uneven noise, each row's sd.
  std::vector<std::vector<double>> noise_sds = std::vector<std::vector<double>>(responses.size());
  std::uint64_t seen = 0;
  /// Weighted, and only where the family is not gaussian.
  double response_squares = 0;

  void append(const CheckedRows& more) {
    for (const std::uint64_t row : more.rows) rows.push_back(seen + row);
    frequencies.insert(frequencies.end(), more.frequencies.begin(), more.frequencies.end());
    seen += more.seen;
    response_squares += more.response_squares;
    for (std::size_t index = 0; index < responses.size(); ++index) {
      std::ranges::copy(more.noise_sds[index], std::back_inserter(noise_sds[index]));
      for (const auto field : {&ResponseCheck::fitted, &ResponseCheck::residuals,
                               &ResponseCheck::standardised, &ResponseCheck::leverages}) {
        const std::vector<double>& values = more.responses[index].*field;
        (responses[index].*field)
            .insert((responses[index].*field).end(), values.begin(), values.end());
      }
    }
  }
};

void add_pearson_residual(const detail::FamilyFit& fit, detail::Outcome outcome, double eta,
                          ResponseCheck& figures) {
  const double mean = figures.fitted.emplace_back(inverse_link(fit.likelihood->link, eta));
  figures.residuals.push_back(outcome.y - mean);
  figures.standardised.push_back(
      (outcome.y - mean) /
      std::sqrt(fit.likelihood->variance(mean, outcome.precision, fit.parameters)));
}

CheckedRows check_chunk(const Model& model, const detail::Chunk& chunk) {
  const detail::Fitted& fitted = model.fitted();
  CheckedRows result{{}, {}, std::vector<ResponseCheck>(fitted.responses.size())};
  result.seen = chunk.rows;
  detail::for_each_residuals(fitted, chunk, [&](const detail::Residuals& part) {
    ResponseCheck& figures = result.responses[part.response];
    const detail::Projection projection = part.slice.project(part.response);
    const detail::NoiseModel* noise = model.review().noise_of(part.response);
    for (std::size_t at = 0; at < part.rows.size(); ++at) {
      const std::size_t row = part.rows[at];
      const double precision = part.slice.precision(row);
      if (fitted.family) {
        add_pearson_residual(*fitted.family, part.outcomes[at], part.fitted[at], figures);
        result.response_squares += part.slice.frequency(row) * part.outcomes[at].precision *
                                   std::pow(part.outcomes[at].y, 2);
      } else {
        figures.fitted.push_back(part.fitted[at]);
        figures.residuals.push_back(part.values[at]);
        figures.standardised.push_back(part.values[at] * std::sqrt(precision));
      }
      figures.leverages.push_back(precision * detail::leverage_of(fitted, projection, row));
      if (noise != nullptr && noise->variance) {
        result.noise_sds[part.response].push_back(
            std::sqrt(part.slice.noise(*noise->variance, row, part.fitted[at]).variance));
      }
      if (part.response > 0) continue;
      result.rows.push_back(part.slice.rows().chunk_row(row) + 1);
      result.frequencies.push_back(part.slice.frequency(row));
    }
  });
  return result;
}

// They are if they are as many, and the response has the same sum of squares about the fit.
// Under the other families it is the sum about zero.
bool are_fitted_rows(const detail::Fitted& fitted, const CheckedRows& all) {
  const Summary& summary = fitted.summary;
  if (all.rows.size() != summary.rows) return false;
  if (fitted.family) {
    const double squares = fitted.family->model().problem.raw_squares[0];
    return std::abs(all.response_squares - squares) <= 1e-9 * squares;
  }
  const ResponseSummary& fit = summary.responses[0];
  double squares = 0;
  for (std::size_t row = 0; row < all.rows.size(); ++row) {
    squares += all.frequencies[row] * std::pow(all.responses[0].standardised[row], 2);
  }
  return !(fit.residual_sd > 0) ||
         std::abs(std::sqrt(squares / summary.residual_df) / fit.residual_sd - 1) < 1e-5;
}

// A residual has variance 1 - h, in units of the noise; that of a new row has 1 + h.
void standardise(ResponseCheck& figures, std::span<const double> noise_sds,
                 std::span<const double> frequencies, bool were_fitted) {
  const double parameters =
      std::inner_product(frequencies.begin(), frequencies.end(), figures.leverages.begin(), 0.0);
  for (std::size_t row = 0; row < frequencies.size(); ++row) {
    const double leverage = figures.leverages[row];
    const double noise = noise_sds[row];
    const double variance = were_fitted ? 1 - leverage : 1 + leverage;
    double& value = figures.standardised[row];
    value = variance > 1e-10 && noise > 0 ? value / noise / std::sqrt(variance) : not_available;
    figures.cooks_distances.push_back(were_fitted ? value * value * leverage / variance / parameters
                                                  : not_available);
  }
}

}  // namespace

Check check(const Model& model, const Data& data, const RunOptions& run) {
  const detail::Fitted& fitted = model.fitted();
  const std::vector<detail::Input>& inputs = fitted.layout().basis().inputs;
  const auto source = detail::Source::open(data, detail::names_of(inputs), true);
  CheckedRows all{{}, {}, std::vector<ResponseCheck>(fitted.responses.size())};
  std::vector<CheckedRows> slots(detail::choose_slots(run));
  source->scan({inputs, slots.size(),
                [&](std::size_t slot, const detail::Chunk& chunk) {
                  slots[slot] = check_chunk(model, chunk);
                },
                [&](std::size_t slot) { all.append(slots[slot]); }},
               run);
  if (all.rows.empty()) throw InputError("no row has both a response and a prediction to check");

  const Summary& summary = fitted.summary;
  std::vector<Warning> warnings = source->warnings();
  const bool were_fitted = are_fitted_rows(fitted, all);
  if (!were_fitted) {
    warnings.push_back(
        warning::other_rows("these are not the rows of the fit, so they are checked as new ones "
                            "and have no Cook's distance"));
  }
  for (std::size_t response = 0; response < all.responses.size(); ++response) {
    ResponseCheck& figures = all.responses[response];
    const ResponseSummary& fit = summary.responses[response];
    figures.response = fit.response;
    double noise_sd = summary.estimate == Estimate::bayes ? fit.noise_sd : fit.residual_sd;
    if (fitted.family) noise_sd = std::sqrt(fitted.posterior(0).noise_variances[0]);
    all.noise_sds[response].resize(all.rows.size(), noise_sd);
    standardise(figures, all.noise_sds[response], all.frequencies, were_fitted);
  }
  const std::uint64_t dropped = all.seen - all.rows.size();
  return {summary.formula, std::move(all.rows), dropped, std::move(all.responses), warnings};
}

}  // namespace suitei::regression
