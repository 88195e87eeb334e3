#include "regression/noise/variance_regression.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/noise/curve_prior.h"

namespace suitei::regression::detail {
namespace {

// Uneven noise looks heavy-tailed until it is modelled, which would hide it among a few rows. So
// the Normal law's dispersion of 2 counts as this many rows.
constexpr double normal_rows = 40;
// Of the joint fit.
constexpr std::size_t most_covariates = 24;
constexpr std::size_t most_columns = 300;

// The Normal law's mass below -2, -1.3, -0.65 and so on. The least and greatest values are knots
// too.
constexpr std::array knot_quantiles = {0.023, 0.097, 0.258, 0.5, 0.742, 0.903, 0.977};

using EarlierSums = std::span<const VarianceSums* const>;

double dispersion_of(const VarianceSums& sums) {
  return (sums.dispersion + 2 * normal_rows) / (sums.weight + normal_rows);
}

// Where the same covariate starts among the columns of `sums`, and how it was laid out there.
std::optional<std::pair<std::size_t, const Covariate*>> find_covariate(const VarianceSums& sums,
                                                                       const Covariate& wanted) {
  for (std::size_t first = 0; const Covariate& covariate : sums.covariates) {
    if (covariate.is_same(wanted)) return std::pair(first, &covariate);
    first += covariate.size();
  }
  return std::nullopt;
}

// Earlier knots stand for the rows about them. So a few new rows move none but the outermost.
std::vector<double> place_knots(const SquaredResiduals& rows, std::size_t place,
                                EarlierSums earlier) {
  const std::vector<double>& values = rows.values[place];
  std::vector<std::pair<double, double>> points;
  const std::size_t step = (values.size() / 512) | 1U;
  for (std::size_t row = 0; row < values.size(); row += step)
    points.emplace_back(values[row], rows.weights[row] * static_cast<double>(step));
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  cover(least, most, values.data(), values.size());
  if (!values.empty()) points.insert(points.end(), {{least, 0}, {most, 0}});
  for (const VarianceSums* sums : earlier) {
    const auto found = find_covariate(*sums, rows.covariates[place]);
    for (std::size_t knot = 0; found && knot < found->second->knots.size(); ++knot) {
      const double* products = sums->products[found->first + knot] + found->first;
      points.emplace_back(found->second->knots[knot],
                          std::accumulate(products, products + found->second->size(), 0.0));
    }
  }
  if (points.empty()) return {};
  std::ranges::sort(points);
  double total = 0;
  for (auto& [value, weight] : points) weight = total += weight;

  std::vector<double> knots = {points.front().first};
  for (const double quantile : knot_quantiles) {
    // A few rows get only their median, which also keeps their other values out of a model file.
    if (total < 30 && quantile != 0.5) continue;
    const auto point =
        std::ranges::lower_bound(points, quantile * total, {}, &std::pair<double, double>::second);
    knots.push_back(point->first);
  }
  knots.push_back(points.back().first);
  knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
  // Rows that are all alike may yet be merged with others, so they keep their place.
  if (knots.size() == 1) knots.push_back(std::nextafter(knots[0], HUGE_VAL));
  return knots;
}

// Each row's working response, for a step of Fisher scoring from some log variances.
struct WorkingResponses {
  WorkingResponses(const SquaredResiduals& rows, std::span<const double> logs) {
    double pearson = 0;
    for (std::size_t row = 0; row < logs.size(); ++row) {
      const double weight = rows.weights[row];
      const double excess = rows.squares[row] * std::exp(-logs[row]) - 1;
      weighted.push_back(weight * (logs[row] + excess));
      totals.weight += weight;
      totals.squares += weight * rows.squares[row];
      totals.responses += weighted.back();
      pearson += weight * excess * excess;
    }
    totals.dispersion = rows.expansion * std::max(pearson, 2 * totals.weight);
  }

  std::vector<double> weighted;
  VarianceSums totals;
};

// The columns of some covariates, and their sums over the rows and the earlier ones.
class VarianceDesign {
 public:
  VarianceDesign(const SquaredResiduals& rows, std::span<const std::size_t> places,
                 EarlierSums earlier) {
    for (const std::size_t place : places) {
      const Covariate& covariate = fixed_.covariates.emplace_back(rows.covariates[place]);
      std::vector<Hat>& hats = hats_.emplace_back();
      hats.reserve(rows.weights.size());
      for (const double value : rows.values[place]) hats.push_back(locate_value(covariate, value));
      starts_.push_back(starts_.back() + covariate.size());
    }
    // A level's share of zero is added to the column after it, so there is one to spare.
    fixed_.products = Matrix(starts_.back() + 1, starts_.back() + 1);
    fixed_.scores.resize(starts_.back() + 1);
    for (std::size_t a = 0; a < hats_.size(); ++a) {
      for (std::size_t b = a; b < hats_.size(); ++b) add_products(rows.weights, a, b);
    }
    for (const VarianceSums* sums : earlier) add_earlier(*sums);
  }

  [[nodiscard]] std::size_t start(std::size_t covariate) const { return starts_[covariate]; }

  // The products never change from step to step, since a gamma regression has constant weights.
  [[nodiscard]] VarianceSums sums(const WorkingResponses& working) const {
    VarianceSums result = fixed_;
    add_totals(result, working.totals);
    for (std::size_t at = 0; at < hats_.size(); ++at) {
      double* const scores = &result.scores[starts_[at]];
      for (std::size_t row = 0; const auto [index, share] : hats_[at]) {
        scores[index] += (1 - share) * working.weighted[row];
        scores[index + 1] += share * working.weighted[row++];
      }
    }
    return result;
  }

  // Adds each row's sum of the curves, which have these heights at the columns.
  void add_curves(std::span<const double> heights, std::span<double> logs) const {
    for (std::size_t at = 0; at < hats_.size(); ++at) {
      for (std::size_t row = 0; row < logs.size(); ++row)
        logs[row] += hats_[at][row].interpolate(&heights[starts_[at]]);
    }
  }

 private:
  static void add_totals(VarianceSums& sums, const VarianceSums& more) {
    sums.weight += more.weight;
    sums.squares += more.squares;
    sums.responses += more.responses;
    sums.dispersion += more.dispersion;
  }

  void add_pair(std::size_t i, double left, std::size_t j, double right, double weight) {
    double* const lower = fixed_.products[i] + j;
    double* const upper = fixed_.products[i + 1] + j;
    lower[0] += weight * (1 - left) * (1 - right);
    lower[1] += weight * (1 - left) * right;
    upper[0] += weight * left * (1 - right);
    upper[1] += weight * left * right;
  }

  void add_products(std::span<const double> weights, std::size_t a, std::size_t b) {
    for (std::size_t row = 0; row < weights.size(); ++row) {
      const Hat left = hats_[a][row];
      const Hat right = hats_[b][row];
      add_pair(starts_[a] + left.index, left.share, starts_[b] + right.index, right.share,
               weights[row]);
    }
    for (std::size_t i = starts_[a]; a != b && i < starts_[a + 1]; ++i) {
      for (std::size_t j = starts_[b]; j < starts_[b + 1]; ++j)
        fixed_.products[j][i] = fixed_.products[i][j];
    }
  }

  // Each earlier column is shared out among today's as a row at its knot, or of its level, would
  // be.
  void add_earlier(const VarianceSums& sums) {
    std::vector<std::pair<std::size_t, Hat>> moves;
    for (std::size_t at = 0; at < hats_.size(); ++at) {
      const Covariate& now = fixed_.covariates[at];
      const auto found = find_covariate(sums, now);
      for (std::size_t column = 0; found && column < found->second->size(); ++column) {
        const Covariate& then = *found->second;
        const double value =
            then.knots.empty()
                ? static_cast<double>(std::ranges::find(now.levels, then.levels[column]) -
                                      now.levels.begin())
                : then.knots[column];
        Hat hat = locate_value(now, value);
        if (hat.index >= now.size()) continue;
        hat.index += static_cast<std::uint32_t>(starts_[at]);
        moves.emplace_back(found->first + column, hat);
      }
    }
    for (const auto& [i, left] : moves) {
      fixed_.scores[left.index] += (1 - left.share) * sums.scores[i];
      fixed_.scores[left.index + 1] += left.share * sums.scores[i];
      for (const auto& [j, right] : moves)
        add_pair(left.index, left.share, right.index, right.share, sums.products[i][j]);
    }
    add_totals(fixed_, sums);
  }

  std::vector<std::vector<Hat>> hats_;
  std::vector<std::size_t> starts_ = {0};
  // All the products, and the other sums of the earlier rows.
  VarianceSums fixed_;
};

// Backfitting, as a mean-field approximation (Carbonetto and Stephens, 2012): each curve in turn
// gets its posterior given the means of the others.
class Backfitting {
 public:
  Backfitting(const VarianceDesign& design, const VarianceSums& sums, std::size_t candidates)
      : heights(sums.scores.size()),
        variances(heights.size()),
        inclusions(sums.covariates.size()),
        design_(design),
        candidates_(static_cast<double>(candidates)) {
    for (const Covariate& covariate : sums.covariates)
      priors_.emplace_back(covariate, sums.products, design.start(priors_.size()));
  }

  void sweep(const VarianceSums& sums) {
    for (std::size_t at = 0; at < priors_.size(); ++at) {
      const std::size_t first = design_.start(at);
      const std::size_t size = sums.covariates[at].size();
      std::fill_n(&heights[first], size, 0.0);
      std::vector<double> scores;
      for (std::size_t i = first; i < first + size; ++i)
        scores.push_back(sums.scores[i] - dot(sums.products[i], heights.data(), heights.size()));
      const auto posterior = priors_[at].posterior(scores, dispersion_of(sums));
      // The more covariates matter, the likelier another is to.
      inclusions[at] = 0;
      const double others = std::accumulate(inclusions.begin(), inclusions.end(), 0.0);
      const double odds = sums.covariates[at].kind == Covariate::Kind::fitted_value
                              ? 1
                              : (others + 1) / (candidates_ - others);
      const double inclusion = inclusions[at] = 1 / (1 + std::exp(-posterior.log_ratio) / odds);
      for (std::size_t i = 0; i < size; ++i) {
        const double mean = heights[first + i] = inclusion * posterior.means[i];
        variances[first + i] = std::max(inclusion * posterior.squares[i] - mean * mean, 0.0);
      }
    }
  }

  // A level that the fit never saw is taken to be like a random row's.
  [[nodiscard]] VarianceFunction::Curve curve(const VarianceSums& sums, std::size_t at) const {
    VarianceFunction::Curve result{sums.covariates[at], {}, {}};
    double mean = 0;
    double variance = 0;
    for (std::size_t i = design_.start(at); const double share : priors_[at].shares()) {
      mean += share * std::exp(result.means.emplace_back(heights[i]));
      variance += share * (result.variances.emplace_back(variances[i]) + heights[i] * heights[i]);
      ++i;
    }
    result.means.push_back(mean > 0 ? std::log(mean) : 0);
    result.variances.push_back(variance);
    return result;
  }

  std::vector<double> heights;
  std::vector<double> variances;
  // The posterior probability that each covariate has a curve at all.
  std::vector<double> inclusions;

 private:
  const VarianceDesign& design_;
  double candidates_;
  std::vector<CurvePrior> priors_;
};

}  // namespace

VarianceRegression::VarianceRegression(SquaredResiduals rows,
                                       std::vector<const VarianceSums*> earlier)
    : rows_(std::move(rows)), earlier_(std::move(earlier)) {
  double weight = std::accumulate(rows_.weights.begin(), rows_.weights.end(), 0.0);
  double squares = dot(rows_.weights.data(), rows_.squares.data(), rows_.weights.size());
  for (const VarianceSums* sums : earlier_) {
    weight += sums->weight;
    squares += sums->squares;
  }
  if (!(squares > 0 && weight > 0)) return;
  mean_square_ = squares / weight;
  free_weight_ = weight;

  const WorkingResponses working(rows_, std::vector(rows_.weights.size(), std::log(mean_square_)));
  dispersion_ = std::max(dispersion_of(working.totals) / rows_.expansion, 2.0);
  const std::size_t count = rows_.covariates.size();
  candidates_.resize(count);
  const double operations = 200 * static_cast<double>(count * rows_.weights.size());
  Workers::for_each(count, operations, [&](std::size_t place) {
    Covariate& covariate = rows_.covariates[place];
    if (covariate.levels.empty()) covariate.knots = place_knots(rows_, place, earlier_);
    candidates_[place] = {place, -HUGE_VAL};
    if (covariate.size() == 0) return;
    const VarianceSums sums = VarianceDesign(rows_, {&place, 1}, earlier_).sums(working);
    // Half the prior is on the fitted value, and the other covariates share the rest.
    const double prior = place == 0 ? 0.5 : 0.5 / static_cast<double>(count - 1);
    const CurvePrior curve(covariate, sums.products, 0);
    candidates_[place].log_odds =
        std::log(prior) + curve.posterior(sums.scores, dispersion_of(sums)).log_ratio;
  });
  std::erase_if(candidates_, [](const Candidate& one) { return !std::isfinite(one.log_odds); });
  std::ranges::stable_sort(candidates_, std::greater<>(), &Candidate::log_odds);
}

bool VarianceRegression::finds_uneven() const {
  double evidence = 0;
  for (const Candidate& candidate : candidates_) evidence += std::exp(candidate.log_odds);
  // The margin is slight: a needless sandwich costs little width, and a missing one coverage.
  return evidence > 1.25;
}

std::pair<VarianceFunction, VarianceSums> VarianceRegression::fit() const {
  if (mean_square_ == 0) return {{.level = -HUGE_VAL}, {}};
  std::vector<std::size_t> places;
  for (std::size_t columns = 0; const auto [place, log_odds] : candidates_) {
    const std::size_t size = rows_.covariates[place].size();
    if (place > 0 && (places.size() >= most_covariates || columns + size > most_columns)) continue;
    places.push_back(place);
    columns += size;
  }
  const VarianceDesign design(rows_, places, earlier_);
  VarianceFunction function{.level = std::log(mean_square_)};
  const auto sums_at = [&](std::span<const double> heights) {
    std::vector logs(rows_.weights.size(), function.level);
    if (!heights.empty()) design.add_curves(heights, logs);
    return design.sums(WorkingResponses(rows_, logs));
  };
  VarianceSums sums = sums_at({});
  Backfitting curves(design, sums, rows_.covariates.size());

  // Far from the answer a step of Fisher scoring overshoots, so steps are bounded, and later ones
  // shortened to stop any oscillation.
  for (int iteration = 0; iteration < 60; ++iteration) {
    const std::vector<double> before = curves.heights;
    curves.sweep(sums);
    const double rise = sums.responses / sums.weight - function.level;
    double change = std::abs(rise);
    for (std::size_t i = 0; i < before.size(); ++i)
      change = std::max(change, std::abs(curves.heights[i] - before[i]));
    const double share = std::min(1.5 / change, 10.0 / std::max(iteration, 10));
    function.level += share * rise;
    for (std::size_t i = 0; i < before.size(); ++i)
      curves.heights[i] = before[i] + share * (curves.heights[i] - before[i]);
    sums = sums_at(curves.heights);
    if (change < 0.01) break;
  }
  for (std::size_t at = 0; at < places.size(); ++at)
    function.curves.push_back(curves.curve(sums, at));
  return {std::move(function), std::move(sums)};
}

}  // namespace suitei::regression::detail
