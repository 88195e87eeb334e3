#include "regression/predict/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <tuple>
#include <utility>

#include "linalg/kernels.h"
#include "regression/predict/response_law.h"

namespace suitei::regression::detail {
namespace {
// No row of an unweighted fit has a leverage above 1.
constexpr double gap_leverage = 1.001;
// A fitted level without events has a wide posterior that ends steeply above. The upper tail of a
// Normal law that is wider than this would predict events that its rows rule out.
constexpr double widest_level_sd = 1.5;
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

void Predictor::allow_rough_means() {
  is_rough_ = !fitted_.absorption && !fitted_.estimates.design;
}

void Predictor::for_each_slice(const Chunk& chunk, const std::function<void()>& visit) {
  expander_.begin(chunk);
  expander_.match(fitted_.layout());
  for (std::size_t first = 0; first < chunk.rows; first += capacity_) {
    is_complete_ = expander_.load(first, std::min(capacity_, chunk.rows - first));
    expander_.expand(totals_.scheme->numbers, block_);
    working_weights_.clear();
    find_cells();
    flag_rows();
    if (!is_rough_) centre_terms();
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

void Predictor::flag_rows() {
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
  // A family's fit leaves out the absorbed levels whose response never varies.
  for (std::size_t at = 0;
       fitted_.family && fitted_.absorption && at < fitted_.absorption->factors.size(); ++at) {
    const Absorption::Factor& factor = fitted_.absorption->factors[at];
    for (std::size_t row = 0; row < count; ++row) {
      const std::int32_t cell = cells_[factor.grouping][row];
      if (cell >= 0 && fitted_.absorption->weights[factor.first + cell] == 0)
        flags_[row] = RowFlag::unseen_category;
    }
  }
  for (std::size_t row = 0; row < count; ++row) {
    if (std::isnan(probe[row])) flags_[row] = RowFlag::not_finite;
    if (!is_complete_ && expander_.is_missing(row, basis_.predictor_inputs))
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
  return flags_[row] == RowFlag::none &&
         (is_complete_ || !expander_.is_missing(row, basis_.inputs.size())) && frequency(row) > 0 &&
         precision(row) > 0;
}

ConstWideRun Predictor::observed(std::size_t response) {
  expander_.expand_responses(totals_.scheme->numbers, block_);
  return block_.values()[totals_.scheme->numbers.response_start() + response];
}

WideMatrix Predictor::rough_means(std::size_t response) const {
  const WideVector& weights = fitted_.posterior(response).weights;
  const std::size_t count = expander_.count();
  WideMatrix sums(1, count);
  std::size_t term = weights.size() - sites_.size();
  DoubleDouble height = term > 0 ? weights[0] : 0;
  for (const auto& [number, grouping, cell] : sites_) {
    const double* const values = block_.values().high[number];
    if (!grouping) add_scaled(sums.high[0], weights[term].high, values, count);
    for (std::size_t row = 0; grouping && row < count; ++row) {
      if (std::cmp_equal(cells_[*grouping][row], cell))
        sums.high[0][row] += weights[term].high * values[row];
    }
    height -= weights[term] * fitted_.estimates.centres[term];
    ++term;
  }
  subtract_shift(sums[0], -height, count);
  return sums;
}

WideMatrix Predictor::means(std::size_t response) const {
  if (is_rough_) return rough_means(response);
  WideMatrix sums = fitted_.posterior(response).means(forms_);
  if (fitted_.absorption)
    add_scaled(sums[0], 1, absorbed_part(forms_.terms.rows() + response)[0], forms_.size());
  return sums;
}

// The absorbed effects' own error: exact for one factor, or for balanced ones.
double Predictor::absorbed_leverage(std::size_t row) const {
  double leverage = 1 / totals_.weight.high;
  for (const Absorption::Factor& factor : fitted_.absorption->factors) {
    const std::size_t cell = factor.first + std::max(cells_[factor.grouping][row], 0);
    leverage += 1 / fitted_.absorption->weights[cell] - 1 / totals_.weight.high;
  }
  return leverage;
}

Projection Predictor::project(std::size_t response) const {
  Projection result = fitted_.posterior(response).project(forms_);
  for (std::size_t row = 0; fitted_.absorption && row < expander_.count(); ++row)
    result.add_leverage(row, absorbed_leverage(row));
  return result;
}

std::vector<double> Predictor::rough_leverages(std::size_t response) const {
  std::vector<double> result = fitted_.posterior(response).rough_leverages(forms_);
  for (std::size_t row = 0; fitted_.absorption && row < result.size(); ++row)
    result[row] += absorbed_leverage(row);
  return result;
}

VarianceFunction::Value Predictor::noise(const VarianceFunction& function, std::size_t row,
                                         double mean) const {
  return function([&](const Covariate& which) {
    return which.kind == Covariate::Kind::fitted_value ? mean : covariate(which, row);
  });
}

double Predictor::cell_share(std::size_t grouping, std::size_t row) const {
  const Scheme& scheme = *totals_.scheme;
  const Cells& cells = totals_.categories.cells[grouping];
  const std::size_t place = scheme.groupings[grouping].place_of(scheme.ones());
  if (place == cells.inner) return 1;
  return cells.sums(std::max(cells_[grouping][row], 0), place).high[scheme.ones()] /
         totals_.weight.high;
}

std::vector<double> Predictor::rarities() const {
  constexpr std::size_t most_cells = 300;
  const Scheme& scheme = *totals_.scheme;
  std::vector<double> result(expander_.count());
  for (std::size_t number = 0; number < scheme.numbers.response_start(); ++number) {
    const double squares = totals_.products.high[number][number];
    if (!(squares > 0)) continue;
    const double scale = totals_.weight.high / squares;
    const double mean = totals_.means[number].high;
    const double* const values = block_.values().high[number];
    for (std::size_t row = 0; row < result.size(); ++row)
      result[row] = std::max(result[row], scale * (values[row] - mean) * (values[row] - mean));
  }
  for (std::size_t grouping = 0; grouping < cells_.size(); ++grouping) {
    if (totals_.categories.cells[grouping].size() > most_cells) continue;
    for (std::size_t row = 0; row < result.size(); ++row)
      result[row] = std::max(result[row], 1 / cell_share(grouping, row));
  }
  return result;
}

bool Predictor::has_new_level(std::size_t row) const {
  return std::ranges::any_of(cells_, [&](const auto& cells) { return cells[row] < 0; });
}

// The spreads of one response's predictions, slice by slice.
class Predictor::Spreads {
 public:
  Spreads(const Predictor& rows, std::size_t response, const PredictOptions& options,
          const NoiseModel* noise)
      : rows_(rows),
        noise_(noise != nullptr && noise->covariance ? noise : nullptr),
        coverage_{options.level,
                  options.intervals
                      ? two_sided_quantile(options.level, rows.fitted_.posterior(response).df)
                      : 0},
        wanted_(options.intervals ? &coverage_ : nullptr),
        adjuster_(rows.fitted_.posterior(response), wanted_) {}
  Spreads(const Spreads&) = delete;
  Spreads& operator=(const Spreads&) = delete;

  void begin_slice() {
    if (noise_ != nullptr && noise_->covariance)
      changes_ = noise_->covariance->changes(rows_.forms_);
  }

  // Of the row's mean, and of a new observation.
  std::pair<Projection::Spread, Projection::Spread> of(Projection& projection, std::size_t row,
                                                       double mean) {
    VarianceFunction::Value local{adjuster_.noise_variance(), 0};
    double ratio = 1;
    if (noise_ != nullptr && noise_->variance) {
      local = rows_.noise(*noise_->variance, row, mean);
      ratio = local.variance / adjuster_.noise_variance();
    }
    const double precision = rows_.precision(row);
    Projection::Spread of_mean = projection.spread(row, 0, wanted_);
    Projection::Spread of_observation;
    if (precision > 0 && !rows_.fitted_.family)
      of_observation = projection.spread(row, ratio / precision, wanted_);
    if (noise_ == nullptr) return {of_mean, of_observation};

    // The sandwich leaves out the error of the row's own group effects. That comes from rows of the
    // same level, which are taken to be as noisy as this one, or as the average if that is more.
    const auto [covered, sandwich, inverse_df] = changes_[row];
    const double leverage = projection.leverage(row);
    const double own = rows_.has_new_level(row) ? 0 : std::max(leverage - covered, 0.0);
    const double added = sandwich + std::max(ratio - 1, 0.0) * own;
    // Satterthwaite's rule combines the degrees of freedom; a log variance v is worth 2 / v of
    // them.
    const auto inverse_df_with = [&](double noise) {
      const double whole = leverage + added + noise;
      return (std::pow(covered + sandwich, 2) * inverse_df +
              noise * noise * std::min(local.doubt / 2, 0.25)) /
             (whole * whole);
    };
    adjuster_.adjust(of_mean, added, inverse_df_with(0));
    adjuster_.adjust(of_observation, added, inverse_df_with(ratio / precision));
    return {of_mean, of_observation};
  }

 private:
  const Predictor& rows_;
  const NoiseModel* noise_;
  Projection::Coverage coverage_;
  const Projection::Coverage* wanted_;
  IntervalAdjuster adjuster_;
  std::vector<ErrorChange> changes_;
};

void Predictor::predict(const Chunk& chunk, const PredictOptions& options,
                        std::span<const NoiseModel> noise, Predictions& result) {
  std::deque<Spreads> spreads;
  for (std::size_t response = 0; response < fitted_.responses.size(); ++response)
    spreads.emplace_back(*this, response, options, noise.empty() ? nullptr : &noise[response]);
  result.responses.resize(spreads.size());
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
    for (std::size_t response = 0; response < spreads.size(); ++response) {
      predict_slice(response, options, spreads[response], result.responses[response]);
    }
    for (std::size_t row = 0; row < flags_.size(); ++row) {
      if (flags_[row] == RowFlag::none && has_new_level(row)) flags_[row] = RowFlag::new_level;
    }
    result.flags.insert(result.flags.end(), flags_.begin(), flags_.end());
    result.extrapolated.insert(result.extrapolated.end(), extrapolated_.begin(),
                               extrapolated_.end());
  });
}

void Predictor::predict_slice(std::size_t response, const PredictOptions& options, Spreads& spreads,
                              Prediction& result) {
  const Estimate estimate = fitted_.options.estimate;
  // Beyond a link, even the posterior mean depends on the spread.
  const bool has_spread =
      estimate != Estimate::map &&
      (options.sd || options.intervals || (fitted_.family && estimate == Estimate::bayes));
  WideMatrix centres = means(response);
  if (basis_.offset) add_scaled(centres[0], 1, expander_.offset(), expander_.count());
  // Absorbed levels may be most of the rows, and their residuals are then far below the noise.
  const double observations = fitted_.summary.observations;
  const auto absorbed = static_cast<double>(fitted_.absorption ? fitted_.absorption->rank : 0);
  const double point_sd = fitted_.summary.responses[response].noise_sd *
                          std::sqrt(observations / (observations - absorbed));
  std::optional<Projection> projection;
  if (has_spread || !fitted_.summary.dropped_terms.empty()) projection.emplace(project(response));
  if (has_spread) spreads.begin_slice();
  for (std::size_t row = 0; row < expander_.count(); ++row) {
    RowFlag& flag = flags_[row];
    if (flag == RowFlag::none && projection && !projection->is_estimable(row))
      flag = RowFlag::not_estimable;
    const bool has_mean = flag == RowFlag::none || flag == RowFlag::not_estimable;
    const double mean = result.mean.emplace_back(has_mean ? centres.high[0][row] : not_available);
    Projection::Spread of_mean;
    Projection::Spread of_observation;
    const Projection* known = nullptr;
    if (flag == RowFlag::none && has_spread && projection) {
      known = &*projection;
      std::tie(of_mean, of_observation) = spreads.of(*projection, row, mean);
      // One row of its own would say more about this mean than all the fitted ones do.
      if (!has_new_level(row) && !fitted_.absorption && !fitted_.family &&
          projection->leverage(row) * (totals_.weight / totals_.observations).high > gap_leverage)
        extrapolated_[row] = true;
    }
    if (flag == RowFlag::none && estimate != Estimate::bayes) {
      of_mean.sd = of_mean.scale;
      of_observation.sd = point_sd / std::sqrt(precision(row));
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
    if (fitted_.family && has_mean) apply_family(row, known, of_mean, options, result);
  }
}

void Predictor::apply_family(std::size_t row, const Projection* projection,
                             const Projection::Spread& of_mean, const PredictOptions& options,
                             Prediction& result) const {
  const FamilyFit& fit = *fitted_.family;
  const Link link = fit.likelihood->link;
  const double eta = result.mean.back();
  const ResponseLaw::Moments at_estimate = ResponseLaw(fit, eta, 0, {}, precision(row)).moments();
  result.mean.back() = at_estimate.mean;
  if (options.sd && flags_[row] == RowFlag::none) result.sd.back() = at_estimate.sd;
  if (projection == nullptr) return;
  const ResponseLaw law(fit, eta, of_mean.scale, projection->offsets(row), precision(row));
  const auto moments_at = [&](double scale) {
    return ResponseLaw(fit, eta, scale, projection->offsets(row), precision(row)).moments();
  };
  const bool is_in_levels = fit.likelihood->is_discrete && !basis_.groups.empty() &&
                            !basis_.absorbs && !has_new_level(row);
  const auto [mean, mean_sd, sd] =
      moments_at(is_in_levels ? std::min(of_mean.scale, widest_level_sd) : of_mean.scale);
  const bool is_bayes = fitted_.options.estimate == Estimate::bayes;
  if (is_bayes) result.mean.back() = mean;
  // An absorbed effect is left at its mode, where its level's mean is already the posterior one.
  if (is_bayes && fitted_.absorption && fit.likelihood->is_discrete) {
    const double rest = of_mean.scale * of_mean.scale - absorbed_leverage(row);
    result.mean.back() = moments_at(std::sqrt(std::max(rest, 0.0))).mean;
  }
  if (options.sd && is_bayes) result.sd.back() = sd;
  if (options.sd && link != Link::identity) result.mean_sd.back() = mean_sd;
  if (!options.intervals) return;
  result.mean_lower.back() = inverse_link(link, result.mean_lower.back());
  result.mean_upper.back() = inverse_link(link, result.mean_upper.back());
  if (precision(row) > 0)
    std::tie(result.lower.back(), result.upper.back()) = law.interval(options.level);
}

}  // namespace suitei::regression::detail
