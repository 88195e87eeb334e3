#include "regression/diagnostics/second_pass.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "linalg/workers.h"
#include "regression/data/expander.h"
#include "regression/data/source.h"
#include "regression/diagnostics/group_check.h"
#include "regression/diagnostics/noise_fit.h"
#include "regression/diagnostics/robust_pass.h"
#include "regression/inference/sandwich.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

void check_errors_suit(const Fitted& fitted, const ErrorOptions& errors) {
  const Basis& basis = fitted.layout().basis();
  if (!basis.groups.empty() && !basis.absorbs) {
    throw InvalidArgument("robust errors are for least squares or bayes, without group terms",
                          "absorb the groups instead, as in y ~ x | g, and cluster by them");
  }
  if (fitted.estimates.design && fitted.options.estimate == Estimate::ml) {
    throw InvalidArgument("with ml, robust errors are for least squares, without smooths or reml",
                          "the default estimate, bayes, has them for smooths too");
  }
  if (fitted.absorption && errors.se == StandardErrors::hc3) {
    throw InvalidArgument("HC3 needs each row's leverage, which absorbing effects does not give",
                          "use hc1, or cluster");
  }
  if (errors.newey_west && basis.frequency_input) {
    throw InvalidArgument(
        "Newey-West errors need each observation in a row of its own, without frequency weights");
  }
  if (!(fitted.summary.residual_df > 0))
    throw InputError("robust errors need more rows than terms");
  if (fitted.summary.is_sampled)
    throw InvalidArgument("a sampled posterior cannot take robust errors", "give them to fit()");
}

// Counts that lie far from zero are served well enough by the Normal law.
std::optional<Family> suggest_family(const Fitted& fitted) {
  const Basis& basis = fitted.layout().basis();
  const Totals& totals = fitted.statistics.totals();
  if (basis.formula.family || fitted.family || basis.responses.size() > 1) return std::nullopt;
  const SampledRows sample = totals.reservoir.rows(256);
  const Chunk chunk = sample.chunk();
  if (chunk.rows == 0) return std::nullopt;
  Expander rows(basis, leading_positions(basis, basis.inputs.size()), chunk.rows);
  rows.begin(chunk);
  rows.load(0, chunk.rows);
  WideMatrix values(1, chunk.rows);
  basis.responses[0].argument.evaluate(rows.inputs(), chunk.rows, values[0]);
  Interval range;
  for (const double y : std::span(values.high[0], chunk.rows)) {
    if (std::isnan(y)) continue;
    if (y < 0 || y != std::floor(y)) return std::nullopt;
    range.cover({y, y});
  }
  // The sample may miss a rare event, but only 0 and 1 have the variance m (1 - m).
  const std::size_t number = totals.means.size() - 1;
  const double mean = totals.means[number].high;
  const double variance = totals.products.high[number][number] / totals.weight.high;
  if (!(variance > 0)) return std::nullopt;
  if (range.to <= 1 && std::abs(mean * (1 - mean) / variance - 1) < 1e-9) return Family::binomial;
  if (range.from > std::sqrt(variance)) return std::nullopt;
  return Family::poisson;
}

}  // namespace

void check_errors_apply(const FitOptions& options, bool has_second_pass) {
  if (checked_errors(options.errors).is_classical()) return;
  if (options.estimate == Estimate::map) {
    throw InvalidArgument("robust standard errors are for the estimates ml and bayes",
                          "map gives no errors at all");
  }
  if (!has_second_pass) {
    throw InvalidArgument("robust standard errors need a second pass, which a pipe does not allow",
                          "read from a file");
  }
}

std::shared_ptr<const Review> review_sample(const Fitted& fitted, const RunOptions& run) {
  const Workers workers(run.threads, [&] {
    if (run.on_progress) run.on_progress(fitted.summary.rows + fitted.summary.dropped_rows);
  });
  auto [models, warnings] = study_noise(fitted);
  warnings.insert(warnings.begin(), fitted.summary.warnings.begin(), fitted.summary.warnings.end());
  for (Warning& doubt : check_groups(fitted)) warnings.push_back(std::move(doubt));
  return std::make_shared<const Review>(Review{.options = fitted.options,
                                               .warnings = std::move(warnings),
                                               .noise = std::move(models),
                                               .suggested_family = suggest_family(fitted)});
}

std::shared_ptr<const Review> review_rows(const Fitted& fitted, Review review, const Data& data,
                                          const ErrorOptions& errors, const RunOptions& run) {
  if (!review.options.errors.is_classical()) review = *review_sample(fitted, run);
  review.options.errors = checked_errors(errors);
  check_errors_apply(review.options, is_repeatable(data));
  if (errors.is_classical()) {
    for (std::size_t response = 0; response < review.noise.size(); ++response)
      refine_sandwich(fitted, response, data, run, review.noise[response]);
  } else {
    check_errors_suit(fitted, errors);
    if (errors.newey_west || !errors.cluster.empty()) {
      std::erase_if(review.warnings,
                    [](const Warning& found) { return found.code == warning::correlated_rows; });
    }
    add_robust_errors(fitted, data, run, review);
  }
  return std::make_shared<const Review>(std::move(review));
}

}  // namespace suitei::regression::detail
