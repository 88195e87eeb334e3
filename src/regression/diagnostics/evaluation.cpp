#include "suitei/regression/evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numbers>
#include <span>

#include "regression/diagnostics/residuals.h"
#include "regression/inference/review.h"
#include "regression/predict/response_law.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression {
namespace {

struct ScoredRow {
  double mean;
  double y;
  double frequency;
  // The observations that it stands for; under binomial, their trials.
  double weight;
  double log_density;
  // 0 or 1, or NaN without an interval.
  double is_covered;
};

double covers(double lower, double upper, double y) {
  // A proportion of whole counts may differ from its bound in the last bit.
  const double slack = 1e-14 * std::abs(y);
  return std::isnan(lower + upper)                  ? not_available
         : lower - slack <= y && y <= upper + slack ? 1
                                                    : 0;
}

// The predictive law is taken as the t law that has its interval; under map, as Normal.
void score_gaussian(const Model& model, const detail::Chunk& chunk, double level,
                    std::vector<ScoredRow>& scored) {
  const detail::Fitted& fitted = model.fitted();
  const detail::Basis& basis = fitted.layout().basis();
  detail::Predictor predictor(fitted, detail::leading_positions(basis, basis.inputs.size()),
                              chunk.rows);
  Predictions predictions;
  predictor.predict(chunk, {.level = level}, model.review().noise, predictions);
  const Prediction& found = predictions.responses[0];
  const bool is_map = fitted.options.estimate == Estimate::map;
  const double df = is_map ? 1e15 : std::min(fitted.posterior(0).df, 1e15);
  const double widths = 2 * stats::two_sided_quantile(level, df);
  const double log_peak = stats::log_rising_ratio(df / 2, 0.5) - std::log(2 * std::numbers::pi) / 2;
  detail::for_each_residuals(fitted, predictor, chunk, [&](const detail::Residuals& part) {
    for (std::size_t at = 0; at < part.rows.size(); ++at) {
      const std::size_t row = part.slice.rows().chunk_row(part.rows[at]);
      if (predictions.flags[row] == RowFlag::not_estimable) continue;
      const double scale = is_map ? found.sd[row] : (found.upper[row] - found.lower[row]) / widths;
      const double log_density =
          log_peak - std::log(scale) -
          (df + 1) / 2 * std::log1p(std::pow(part.values[at] / scale, 2) / df);
      const double y = part.fitted[at] + part.values[at];
      const double frequency = part.slice.frequency(part.rows[at]);
      scored.push_back({part.fitted[at], y, frequency, frequency, log_density,
                        covers(found.lower[row], found.upper[row], y)});
    }
  });
}

void score_family(const Model& model, const detail::Chunk& chunk, double level,
                  std::vector<ScoredRow>& scored) {
  const detail::Fitted& fitted = model.fitted();
  const detail::Link link = fitted.family->likelihood->link;
  const Estimate estimate = fitted.options.estimate;
  const detail::Basis& basis = fitted.layout().basis();
  detail::Predictor predictor(fitted, detail::leading_positions(basis, basis.inputs.size()),
                              chunk.rows);
  Predictions predictions;
  predictor.predict(chunk, {.sd = false, .intervals = false}, model.review().noise, predictions);
  detail::for_each_residuals(fitted, predictor, chunk, [&](const detail::Residuals& part) {
    detail::Projection projection = part.slice.project(0);
    for (std::size_t at = 0; at < part.rows.size(); ++at) {
      const std::size_t row = part.rows[at];
      if (!projection.is_estimable(row)) continue;
      const auto [y, precision] = part.outcomes[at];
      const double eta = part.fitted[at];
      const double sd = estimate == Estimate::map ? 0 : projection.spread(row, 0, nullptr).scale;
      const detail::ResponseLaw law(*fitted.family, eta, sd, projection.offsets(row), precision);
      const auto [lower, upper] =
          estimate == Estimate::map ? std::pair(not_available, not_available) : law.interval(level);
      const double frequency = part.slice.frequency(row);
      const double mean = predictions.responses[0].mean[part.slice.rows().chunk_row(row)];
      const bool is_binomial = link == detail::Link::logit;
      // The posterior mean is all that there is to the law of one trial.
      const double own = is_binomial && precision == 1 && estimate == Estimate::bayes
                             ? (y == 1   ? mean
                                : y == 0 ? 1 - mean
                                         : 0)
                             : 0;
      scored.push_back({mean, y, frequency, frequency * (is_binomial ? precision : 1),
                        own > 1e-9 ? std::log(own) : law.log_density(y), covers(lower, upper, y)});
    }
  });
}

double mean_over(std::span<const ScoredRow> rows, double ScoredRow::* weight, auto value) {
  double sum = 0;
  double total = 0;
  for (const ScoredRow& row : rows) {
    sum += row.*weight * std::invoke(value, row);
    total += row.*weight;
  }
  return sum / total;
}

// Equal predictions stay in one bin, so the order of the rows does not matter.
std::vector<PredictionBin> bin_predictions(std::span<const ScoredRow> sorted) {
  constexpr double count = 10;
  double total = 0;
  for (const ScoredRow& row : sorted) total += row.weight;
  std::vector<PredictionBin> bins;
  double below = 0;
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    const double target = (std::floor(below / total * count + 1e-9) + 1 - 1e-9) * total / count;
    const double before = below;
    while (end < sorted.size() && (below < target || sorted[end].mean == sorted[end - 1].mean))
      below += sorted[end++].weight;
    const auto rows = sorted.subspan(first, end - first);
    bins.push_back({below - before, mean_over(rows, &ScoredRow::weight, &ScoredRow::mean),
                    mean_over(rows, &ScoredRow::weight, &ScoredRow::y),
                    mean_over(rows, &ScoredRow::frequency, &ScoredRow::is_covered)});
  }
  return bins;
}

void add_binomial_scores(std::span<const ScoredRow> sorted, Evaluation& result) {
  result.brier = mean_over(sorted, &ScoredRow::weight, [](const ScoredRow& row) {
    return row.y * (1 - row.mean) * (1 - row.mean) + (1 - row.y) * row.mean * row.mean;
  });
  double total = 0;
  double gaps = 0;
  for (const PredictionBin& bin : result.bins) {
    total += bin.observations;
    gaps += bin.observations * std::abs(bin.predicted - bin.observed);
  }
  result.calibration_error = gaps / total;

  // The curve is walked from the highest prediction down. A tie is one slanted step.
  const double share = mean_over(sorted, &ScoredRow::weight, &ScoredRow::y);
  if (!(share > 0 && share < 1)) return;
  std::vector<double>& x = result.false_positive_rates = {0};
  std::vector<double>& y = result.true_positive_rates = {0};
  result.auc = 0;
  double negatives = 0;
  double positives = 0;
  for (auto row = sorted.rbegin(); row != sorted.rend();) {
    const double left = negatives;
    const double bottom = positives;
    for (const double mean = row->mean; row != sorted.rend() && row->mean == mean; ++row) {
      negatives += row->weight * (1 - row->y) / (total * (1 - share));
      positives += row->weight * row->y / (total * share);
    }
    result.auc += (negatives - left) * (positives + bottom) / 2;
    if (negatives + positives - x.back() - y.back() < 0.01 && row != sorted.rend()) continue;
    x.push_back(negatives);
    y.push_back(positives);
  }
}

}  // namespace

Evaluation evaluate(const Model& model, const Data& data, double level, const RunOptions& run) {
  detail::check_level(level);
  if (model.responses().size() > 1)
    throw InvalidArgument("eval takes a model with one response", "fit each by itself");
  const detail::Basis& basis = model.fitted().layout().basis();
  const auto source = detail::Source::open(data, detail::names_of(basis.inputs));
  std::vector<ScoredRow> rows;
  std::vector<std::vector<ScoredRow>> slots(detail::choose_slots(run));
  std::atomic<std::uint64_t> given = 0;
  source->scan(
      {basis.inputs, slots.size(),
       [&](std::size_t slot, const detail::Chunk& chunk) {
         given += chunk.rows;
         slots[slot].clear();
         (model.fitted().family ? score_family : score_gaussian)(model, chunk, level, slots[slot]);
       },
       [&](std::size_t slot) { rows.insert(rows.end(), slots[slot].begin(), slots[slot].end()); }},
      run);
  std::erase_if(rows, [](const ScoredRow& row) { return !std::isfinite(row.mean + row.y); });
  if (rows.empty()) throw InputError("no row has both a response and a prediction to score");

  Evaluation result{basis.formula.text, basis.family, level, rows.size(), given - rows.size()};
  result.warnings = source->warnings();
  if (result.dropped_rows > 0) {
    result.warnings.push_back(warning::dropped_rows(
        fmt::format("left out {} of {} rows, which lack a response, a weight or a prediction",
                    result.dropped_rows, given.load())));
  }
  std::ranges::stable_sort(rows, {}, &ScoredRow::mean);
  result.rmse = std::sqrt(mean_over(rows, &ScoredRow::frequency, [](const ScoredRow& row) {
    return (row.y - row.mean) * (row.y - row.mean);
  }));
  result.log_score = mean_over(rows, &ScoredRow::frequency, &ScoredRow::log_density);
  result.coverage = mean_over(rows, &ScoredRow::frequency, &ScoredRow::is_covered);
  result.bins = bin_predictions(rows);
  if (basis.family == Family::binomial) add_binomial_scores(rows, result);
  return result;
}

}  // namespace suitei::regression
