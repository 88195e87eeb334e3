#include "regression/predict/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {
// No row of an unweighted fit has a leverage above 1.
constexpr double gap_leverage = 1.001;
}  // namespace

Predictor::Predictor(const Fitted& fitted, std::vector<std::optional<std::size_t>> positions,
                     std::size_t rows)
    : fitted_(fitted),
      totals_(fitted.statistics.totals()),
      basis_(fitted.layout().basis()),
      sites_(totals_.sites(fitted.estimates.dense_columns)),
      capacity_(std::clamp<std::size_t>(rows, 1, slice_rows / 4)),
      expander_(basis_, std::move(positions), capacity_),
      block_(totals_.scheme->ones() + 1, capacity_),
      cells_(totals_.scheme->groupings.size()) {
  std::fill_n(block_.plain(totals_.scheme->ones()), capacity_, 1.0);
}

void Predictor::for_each_slice(const Chunk& chunk, const std::function<void()>& visit) {
  expander_.begin(chunk);
  expander_.match(fitted_.layout());
  for (std::size_t first = 0; first < chunk.rows; first += capacity_) {
    const bool is_complete = expander_.load(first, std::min(capacity_, chunk.rows - first));
    expander_.expand(totals_.scheme->numbers, block_);
    find_cells();
    flag_rows(is_complete);
    centre_terms();
    if (const auto& design = fitted_.estimates.design)
      forms_.effects = design->effects_of_rows(block_.values(), forms_.size(), cells_);
    visit();
  }
}

void Predictor::find_cells() {
  std::vector<std::uint32_t> levels;
  for (std::size_t grouping = 0; grouping < cells_.size(); ++grouping) {
    const Term& factors = totals_.scheme->groupings[grouping].factors;
    cells_[grouping].resize(expander_.count());
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      levels.clear();
      for (const std::size_t factor : factors) {
        if (const std::int32_t level = expander_.level(factor, row); level >= 0)
          levels.push_back(level);
      }
      const auto cell =
          levels.size() < factors.size()
              ? std::nullopt
              : totals_.categories.find_cell(*totals_.scheme, totals_.layout, grouping, levels);
      cells_[grouping][row] = cell ? static_cast<std::int32_t>(*cell) : -1;
    }
  }
}

void Predictor::flag_rows(bool is_complete) {
  const std::size_t count = expander_.count();
  const Scheme& scheme = *totals_.scheme;
  // Zero times a number is NaN exactly where the number is not finite.
  std::vector<double> probe(count);
  for (std::size_t number = 0; number < scheme.numbers.response_start(); ++number)
    add_scaled(probe.data(), 0, block_.values().high[number], count);
  if (basis_.offset) add_scaled(probe.data(), 0, expander_.offset().high, count);
  flags_.assign(count, RowFlag::none);
  // Only a group term says anything about a level that it never saw.
  const auto require_cells = [&](const Scheme::Place& place) {
    for (std::size_t row = 0; place.grouping && row < count; ++row) {
      if (cells_[*place.grouping][row] < 0) flags_[row] = RowFlag::unseen_category;
    }
  };
  std::ranges::for_each(scheme.terms, require_cells);
  if (basis_.absorbs) std::ranges::for_each(scheme.groups, require_cells);
  for (std::size_t row = 0; row < count; ++row) {
    if (std::isnan(probe[row])) flags_[row] = RowFlag::not_finite;
    if (!is_complete && expander_.is_missing(row, basis_.predictor_inputs))
      flags_[row] = RowFlag::missing;
    if (flags_[row] == RowFlag::none) continue;
    for (std::size_t number = 0; number < scheme.numbers.response_start(); ++number)
      block_.wide(number).set(row, 0);
  }
}

void Predictor::flag_unconnected() {
  const std::vector<Absorption::Factor>& factors = fitted_.absorption->factors;
  for (std::size_t pair = 0, b = 1; b < factors.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a, ++pair) {
      if (pair == components_.size())
        components_.push_back(fitted_.absorption->components(totals_, a, b));
      for (std::size_t row = 0; row < expander_.count(); ++row) {
        const auto set_of = [&](const Absorption::Factor& factor) {
          return components_[pair][factor.first + cells_[factor.grouping][row]];
        };
        if (flags_[row] == RowFlag::none && set_of(factors[a]) != set_of(factors[b]))
          flags_[row] = RowFlag::not_estimable;
      }
    }
  }
}

void Predictor::centre_terms() {
  const std::size_t count = expander_.count();
  const WideVector& centres = fitted_.estimates.centres;
  WideMatrix& terms = forms_.terms;
  if (terms.columns() != count) terms = WideMatrix(centres.size(), count);
  std::size_t term = 0;
  if (centres.size() > sites_.size()) std::fill_n(terms.high[term++], count, 1.0);
  for (const auto& [number, grouping, cell] : sites_) {
    std::copy_n(block_.values().high[number], count, terms.high[term]);
    std::copy_n(block_.values().low[number], count, terms.low[term]);
    for (std::size_t row = 0; grouping && row < count; ++row) {
      if (std::cmp_not_equal(cells_[*grouping][row], cell)) terms[term].set(row, 0);
    }
    if (fitted_.absorption) {
      add_scaled(terms[term], -1, absorbed_part(term)[0], count);
    } else {
      subtract_shift(terms[term], centres[term], count);
    }
    ++term;
  }
}

WideMatrix Predictor::absorbed_part(std::size_t column) const {
  const Absorption& absorption = *fitted_.absorption;
  WideMatrix sums(1, expander_.count());
  for (const Absorption::Factor& factor : absorption.factors) {
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      sums.high[0][row] +=
          absorption.effects[factor.first + std::max(cells_[factor.grouping][row], 0)][column];
    }
  }
  subtract_shift(sums[0], -absorption.means[column], expander_.count());
  return sums;
}

bool Predictor::is_out_of_range(std::size_t row) const {
  for (std::size_t input = 0; input < totals_.ranges.size(); ++input) {
    const double value = expander_.input(input, row);
    if (basis_.inputs[input].numeric &&
        (value < totals_.ranges[input].from || value > totals_.ranges[input].to))
      return true;
  }
  return false;
}

bool Predictor::is_usable(std::size_t row) const {
  return flags_[row] == RowFlag::none && !expander_.is_missing(row, basis_.inputs.size()) &&
         frequency(row) > 0 && precision(row) > 0;
}

ConstWideRun Predictor::observed(std::size_t response) {
  expander_.expand_responses(totals_.scheme->numbers, block_);
  return block_.values()[totals_.scheme->numbers.response_start() + response];
}

WideMatrix Predictor::means(std::size_t response) const {
  WideMatrix sums = fitted_.posterior(response).means(forms_);
  if (fitted_.absorption)
    add_scaled(sums[0], 1, absorbed_part(forms_.terms.rows() + response)[0], forms_.size());
  return sums;
}

Projection Predictor::project(std::size_t response) const {
  Projection result = fitted_.posterior(response).project(forms_);
  // The absorbed effects' own error: exact for one factor, or for balanced ones.
  for (std::size_t row = 0; fitted_.absorption && row < expander_.count(); ++row) {
    double leverage = 1 / totals_.weight.high;
    for (const Absorption::Factor& factor : fitted_.absorption->factors) {
      leverage += 1 / fitted_.absorption
                          ->weights[factor.first + std::max(cells_[factor.grouping][row], 0)] -
                  1 / totals_.weight.high;
    }
    result.add_leverage(row, leverage);
  }
  return result;
}

void Predictor::predict(const Chunk& chunk, const PredictOptions& options, Predictions& result) {
  std::vector<Projection::Coverage> coverages;
  for (const auto& posterior : fitted_.estimates.posteriors) {
    coverages.push_back(
        {options.level, options.intervals ? two_sided_quantile(options.level, posterior->df) : 0});
  }
  result.responses.resize(coverages.size());
  for_each_slice(chunk, [&] {
    if (fitted_.absorption) flag_unconnected();
    extrapolated_.clear();
    for (std::size_t row = 0; row < expander_.count(); ++row) {
      extrapolated_.push_back(flags_[row] == RowFlag::none && is_out_of_range(row));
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
    result.extrapolated.insert(result.extrapolated.end(), extrapolated_.begin(),
                               extrapolated_.end());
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
      // One row of its own would say more about this mean than all the fitted ones do.
      const bool is_known =
          std::ranges::all_of(cells_, [&](const auto& cells) { return cells[row] >= 0; });
      if (is_known && !fitted_.absorption &&
          projection->leverage(row) * (totals_.weight / totals_.observations).high > gap_leverage)
        extrapolated_[row] = true;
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
