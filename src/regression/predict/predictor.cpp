#include "regression/predict/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "linalg/kernels.h"

namespace suitei::regression::detail {

Predictor::Predictor(const Fitted& fitted, std::vector<std::optional<std::size_t>> positions,
                     std::size_t rows)
    : fitted_(fitted),
      basis_(fitted.layout().basis()),
      capacity_(std::clamp<std::size_t>(rows, 1, slice_rows / 4)),
      expander_(basis_, std::move(positions), capacity_),
      block_(fitted.layout().width(), capacity_) {}

void Predictor::for_each_slice(const Chunk& chunk, const std::function<void()>& visit) {
  expander_.begin(chunk);
  expander_.match(fitted_.layout());
  for (std::size_t first = 0; first < chunk.rows; first += capacity_) {
    const bool is_complete = expander_.load(first, std::min(capacity_, chunk.rows - first));
    expander_.expand(fitted_.layout(), block_);
    centre_terms();
    flag_rows(is_complete);
    visit();
  }
}

void Predictor::centre_terms() {
  const std::size_t count = expander_.count();
  if (terms_.columns() != count) terms_ = WideMatrix(fitted_.centres.size(), count);
  std::size_t term = 0;
  if (basis_.intercept) std::fill_n(terms_.high[term++], count, 1.0);
  for (const std::size_t column : fitted_.selection.columns) {
    std::copy_n(block_.values().high[column], count, terms_.high[term]);
    std::copy_n(block_.values().low[column], count, terms_.low[term]);
    subtract_shift(terms_[term], fitted_.centres[term], count);
    ++term;
  }
}

void Predictor::flag_rows(bool is_complete) {
  const std::size_t count = expander_.count();
  // Zero times a term is NaN exactly where the term is not finite.
  std::vector<double> probe(count);
  for (std::size_t term = 0; term < terms_.rows(); ++term)
    add_scaled(probe.data(), 0, terms_.high[term], count);
  if (basis_.offset) add_scaled(probe.data(), 0, expander_.offset().high, count);
  flags_.assign(count, RowFlag::none);
  for (std::size_t variable = 0; variable < basis_.variables.size(); ++variable) {
    if (!basis_.variables[variable].is_category) continue;
    for (std::size_t row = 0; row < count; ++row) {
      if (expander_.level(variable, row) < 0) flags_[row] = RowFlag::unseen_category;
    }
  }
  for (std::size_t row = 0; row < count; ++row) {
    if (std::isnan(probe[row])) flags_[row] = RowFlag::not_finite;
    if (!is_complete && expander_.is_missing(row, basis_.predictor_inputs))
      flags_[row] = RowFlag::missing;
    if (flags_[row] == RowFlag::none) continue;
    for (std::size_t term = basis_.intercept ? 1 : 0; term < terms_.rows(); ++term)
      terms_[term].set(row, 0);
  }
}

bool Predictor::is_usable(std::size_t row) const {
  return flags_[row] == RowFlag::none && !expander_.is_missing(row, basis_.inputs.size()) &&
         frequency(row) > 0 && precision(row) > 0;
}

ConstWideRun Predictor::observed(std::size_t response) {
  expander_.expand_responses(fitted_.layout(), block_);
  return block_.values()[fitted_.layout().response_start() + response];
}

WideMatrix Predictor::means(std::size_t response) const {
  const WideVector& weights = fitted_.estimates.posteriors[response].mean;
  WideMatrix sums(1, terms_.columns());
  for (std::size_t term = 0; term < weights.size(); ++term) {
    add_scaled(sums[0], weights[term], terms_[term], terms_.columns());
  }
  return sums;
}

Projection Predictor::project(std::size_t response) const {
  return {fitted_.estimates.posteriors[response], terms_};
}

void Predictor::predict(const Chunk& chunk, const PredictOptions& options, Predictions& result) {
  std::vector<Projection::Coverage> coverages;
  for (const Posterior& posterior : fitted_.estimates.posteriors) {
    coverages.push_back(
        {options.level, options.intervals ? two_sided_quantile(options.level, posterior.df) : 0});
  }
  result.responses.resize(coverages.size());
  for_each_slice(chunk, [&] {
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      if (precision(row) < 0) {
        chunk.refuse(expander_.chunk_row(row),
                     fmt::format("the precision weight is {}", precision(row)),
                     "a weight must not be negative");
      }
    }
    for (std::size_t response = 0; response < coverages.size(); ++response) {
      predict_slice(response, options, coverages[response], result.responses[response]);
    }
    result.flags.insert(result.flags.end(), flags_.begin(), flags_.end());
  });
}

void Predictor::predict_slice(std::size_t response, const PredictOptions& options,
                              const Projection::Coverage& coverage, Prediction& result) {
  const Estimate estimate = fitted_.options.estimate;
  const bool has_spread = estimate != Estimate::map && (options.sd || options.intervals);
  WideMatrix centres = means(response);
  if (basis_.offset) add_scaled(centres[0], 1, expander_.offset(), expander_.count());
  std::optional<Projection> projection;
  if (has_spread || !fitted_.summary.dropped_terms.empty()) projection.emplace(project(response));
  for (std::size_t row = 0; row < expander_.count(); ++row) {
    RowFlag& flag = flags_[row];
    if (flag == RowFlag::none && projection && !projection->is_estimable(row))
      flag = RowFlag::not_estimable;
    const bool has_mean = flag == RowFlag::none || flag == RowFlag::not_estimable;
    const double mean = result.mean.emplace_back(has_mean ? centres.high[0][row] : not_available);
    Projection::Spread of_mean;
    Projection::Spread of_observation;
    if (flag == RowFlag::none && has_spread && projection) {
      const Projection::Coverage* wanted = options.intervals ? &coverage : nullptr;
      of_mean = projection->spread(row, 0, wanted);
      if (precision(row) > 0) of_observation = projection->spread(row, 1 / precision(row), wanted);
    }
    if (flag == RowFlag::none && estimate != Estimate::bayes) {
      of_mean.sd = of_mean.scale;
      of_observation.sd = fitted_.summary.responses[response].noise_sd / std::sqrt(precision(row));
    }
    if (options.sd) {
      result.sd.push_back(of_observation.sd);
      result.mean_sd.push_back(of_mean.sd);
    }
    if (options.intervals) {
      result.lower.push_back(mean + of_observation.lower);
      result.upper.push_back(mean + of_observation.upper);
      result.mean_lower.push_back(mean + of_mean.lower);
      result.mean_upper.push_back(mean + of_mean.upper);
    }
  }
}

}  // namespace suitei::regression::detail
