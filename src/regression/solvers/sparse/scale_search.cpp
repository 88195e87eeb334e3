// Estimates the variance components of a mixed model, here called scales. The blocks' covariances
// are written as a point of unconstrained variables. One sparse Cholesky factorisation gives the
// log density at a point, with the weights and the noise integrated out. The steps are:
//
//   1. BFGS climbs to a mode. Each curve's scale is then scanned for a higher one.
//   2. Only under the adaptive prior, slopes and a factor's levels have a spike-and-slab prior.
//      Expectation propagation replaces it by a Normal prior for each weight (see SlopePrior), in
//      turn with more climbing, until neither moves.
//   3. Only under bayes, a cubature rule about the mode stands for the scales' posterior.
//
// See "The search over scales" in docs/internals/mathematics-regression.md.

#include "regression/solvers/sparse/scale_search.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "linalg/workers.h"
#include "regression/priors/slope_prior.h"
#include "regression/solvers/sparse/block_update.h"
#include "stats/cubature.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// Without a prior, an entry of L is this times sinh(x). That is logarithmic for large scales, yet
// zero, where a likelihood is often highest, is an ordinary point.
constexpr double sinh_unit = 0.01;

// A half-t prior acts on a large standard deviation like this many more groups, all at its mean.
// The half-Cauchy's one is enough to make intervals between a few groups too narrow.
constexpr double heavy_tail_df = 0.5;

// The lower triangle L of a block's covariance L L', and the log prior density of its variables.
struct CovarianceFactor {
  std::vector<double> entries;
  double log_prior = 0;
};

// Row i of L takes the next i + 1 of `variables`. With a prior, the last of them is the log of the
// row's length, which is a half-t standard deviation. The others are the atanh of partial
// correlations, which are uniform (the C-vine of Lewandowski, Kurowicka and Joe, 2009).
CovarianceFactor covariance_factor(const double* variables, const ScaledBlock& block,
                                   bool has_prior) {
  const std::size_t width = block.width;
  CovarianceFactor factor{std::vector<double>(width * width)};
  for (std::size_t i = 0; i < width; variables += ++i) {
    double remaining_length = std::exp(variables[i]);
    for (std::size_t j = 0; j <= i; ++j) {
      double& entry = factor.entries[i * width + j];
      if (!has_prior) {
        entry = sinh_unit * std::sinh(variables[j]);
      } else if (j < i) {
        entry = remaining_length * std::tanh(variables[j]);
        remaining_length /= std::cosh(variables[j]);
        factor.log_prior -= std::numbers::ln2 + 2 * std::log(std::cosh(variables[j]));
      } else {
        entry = remaining_length;
        factor.log_prior += block.has_heavy_tail ? log_half_t(variables[j], heavy_tail_df)
                                                 : log_half_cauchy(variables[j]);
      }
    }
  }
  return factor;
}

// Keeps a covariance invertible, and its inverse from being lost in rounding beside the sums.
double regularised(double variance, double most_variance) {
  return std::min(variance * (1 + 1e-9) + 1e-14, most_variance);
}

// Past this, a unit's prior precision is under 10^-14 of what its rows give, and rounding loses it.
// A search that ends there has not converged.
double most_variance(const Equations& equations, const ScaledBlock& block) {
  return 1e14 * static_cast<double>(block.units()) / equations.observations;
}

// The variable on the diagonal of L that gives a standard deviation.
double variable_for(double sd, bool has_prior) {
  return has_prior ? std::log(sd) : std::asinh(sd / sinh_unit);
}

// The highest local maximum of values at even steps, by the parabola through it and its two
// neighbours: its position, in steps, and its value. The ends do not count.
std::pair<double, double> highest_peak(std::span<const double> values) {
  std::pair best(0.0, -HUGE_VAL);
  for (std::size_t at = 1; at + 1 < values.size(); ++at) {
    const double rise = values[at] - values[at - 1];
    const double fall = values[at] - values[at + 1];
    if (!(rise > 0 && fall >= 0 && std::isfinite(rise + fall))) continue;
    const double offset = (rise - fall) / (rise + fall) / 2;
    const double value = values[at] + (rise - fall) * offset / 4;
    if (value > best.second) best = {static_cast<double>(at) + offset, value};
  }
  return best;
}

class ScaleSearch {
 public:
  ScaleSearch(const System& system, ScaleRule rule, const NoisePrior& noise)
      : system_(system),
        equations_(system.equations()),
        rule_(rule),
        noise_(noise),
        density_{[this](const Point& point) { return log_density(point); },
                 system.plan().operations()},
        slope_prior_(equations_.slopes.size(), equations_.observations) {
    const std::size_t slopes = equations_.slopes.size();
    slopes_adapt_ = slopes >= least_adaptive_slopes;
    has_slope_variable_ = slopes > 0 && !(slopes_adapt_ && rows_are_ample(system.count(), slopes));
    // A nearly flat prior, so that the first cavities are those of least squares.
    slope_match_.for_means = slope_match_.for_spreads =
        std::vector(slopes, 1e9 / equations_.observations);
    for (std::size_t axis = 0, index = 0; index < equations_.blocks.size(); ++index) {
      const ScaledBlock& block = equations_.blocks[index];
      if (block.is_curve) curves_[axis] = index;
      axis += block.width * (block.width + 1) / 2;
    }
    // The shortcut costs about three evaluations at each point, and saves two for each curve.
    if (curves_.size() >= 3)
      density_.shortcut = [this](const Point& point) { return by_block_updates(point); };
  }

  Scales run() {
    const Mode mode = search();
    Cubature rule{{mode.point}, {1}, mode.value};
    if (rule_ == ScaleRule::integral) rule = integrate_about(density_, mode, affordable_points());
    Scales result{{}, rule.log_integral, 0, mode.converged && is_within_bounds(mode.point)};
    double mean_log_scale = 0;
    for (std::size_t index = 0; index < rule.points.size(); ++index) {
      const Point& point = rule.points[index];
      result.parts.push_back(prior_at(point).variances);
      result.parts.back().share = rule.weights[index];
      mean_log_scale +=
          rule.weights[index] * (has_slope_variable_ ? point.back() : slope_log_scale_);
    }
    result.slope_scale = equations_.slopes.empty() ? NAN : std::exp(mean_log_scale);
    return result;
  }

 private:
  // The weights' prior at a point, and the log prior density of that point.
  struct PriorAtPoint {
    Scales::Part variances;
    double log_density = 0;
  };

  // The spike-and-slab prior of the levels in one block.
  struct LevelPrior {
    std::size_t block;
    // Where the levels' own variances start, in Variances.
    std::size_t first;
    SlopePrior prior;
    bool is_used = true;
  };

  [[nodiscard]] bool has_prior() const {
    return rule_ == ScaleRule::mode || rule_ == ScaleRule::integral;
  }

  // The posterior keeps a factorisation for each point of the cubature, so their number is held to
  // 160 MB of factors and 10^9 operations.
  [[nodiscard]] std::size_t affordable_points() const {
    return static_cast<std::size_t>(
        std::min(160e6 / system_.plan().bytes(), 1e9 / density_.operations));
  }

  [[nodiscard]] bool is_within_bounds(const Point& point) const {
    const Variances variances = prior_at(point).variances.for_means;
    for (std::size_t index = 0; index < equations_.blocks.size(); ++index) {
      if (variances[system_.start_of(index)] >
          0.5 * most_variance(equations_, equations_.blocks[index]))
        return false;
    }
    return true;
  }

  // The log s for which the spike's variance, s^2 / q, is the block's.
  [[nodiscard]] double log_scale_of(const LevelPrior& levels, const Variances& variances) const {
    const auto units = static_cast<double>(equations_.blocks[levels.block].units());
    return std::log(variances[system_.start_of(levels.block)] * units) / 2;
  }

  // Every standard deviation at about half the noise's, and no correlation.
  [[nodiscard]] Point start() const {
    Point point;
    for (const ScaledBlock& block : equations_.blocks) {
      for (std::size_t i = 0; i < block.width; ++i) {
        point.resize(point.size() + i);
        point.push_back(has_prior() ? -0.7 : variable_for(0.5, false));
      }
    }
    if (has_slope_variable_) point.push_back(0);
    return point;
  }

  // In the order of Variances: each block's covariance L L', then each slope's variance, then each
  // level's own, for the factors in `level_priors_`.
  [[nodiscard]] PriorAtPoint prior_at(const Point& point) const {
    PriorAtPoint result;
    Variances& variances = result.variances.for_means;
    BlockScales blocks = block_scales(equations_, point.data(), has_prior());
    variances = std::move(blocks.variances);
    result.log_density = blocks.log_prior;
    result.variances.for_spreads = variances;
    const auto append = [&](const SlopePrior::Match& match) {
      std::ranges::copy(match.for_means, std::back_inserter(variances));
      std::ranges::copy(match.for_spreads, std::back_inserter(result.variances.for_spreads));
      result.log_density += match.correction;
    };
    append(has_slope_variable_ ? slope_prior_.match(point.back()) : slope_match_);
    if (has_slope_variable_) result.log_density += log_half_cauchy(point.back());
    for (const LevelPrior& levels : level_priors_) {
      const std::vector shared(equations_.blocks[levels.block].units(),
                               variances[system_.start_of(levels.block)]);
      append(levels.is_used ? levels.prior.match(log_scale_of(levels, variances))
                            : SlopePrior::Match{shared, shared});
    }
    return result;
  }

  // With prior precision K, posterior precision A and penalised residual sum of squares S:
  //
  //   log prior + fit(S) - (log det A - log det K) / 2
  //
  // where `fit` has the noise integrated out or, without a prior, at its best value S / count.
  // Plain likelihood maximises over the flat weights, so their rows are left out of det A.
  [[nodiscard]] double log_density(double log_prior, double squares, double log_ratio) const {
    const double count = rule_ == ScaleRule::likelihood ? equations_.observations : system_.count();
    const double fit = has_prior() || noise_.sd
                           ? noise_.log_marginal(count, squares)
                           : -count / 2 * (1 + std::log(2 * std::numbers::pi * squares / count));
    const double value = log_prior + fit + (equations_.log_precisions - log_ratio) / 2;
    return std::isnan(value) ? -HUGE_VAL : value;
  }

  [[nodiscard]] std::size_t skipped_columns() const {
    return rule_ == ScaleRule::likelihood ? equations_.flat : 0;
  }

  [[nodiscard]] double log_density(const Point& point) const {
    const PriorAtPoint prior = prior_at(point);
    const System::Solution solution = system_.solve(prior.variances.for_means);
    if (!solution.factor.is_valid()) return -HUGE_VAL;
    return log_density(prior.log_density, solution.squares,
                       solution.log_determinant_ratio(skipped_columns()));
  }

  // Along the axes of the curves among the dense columns, one inverse serves every evaluation.
  [[nodiscard]] AlongAxes by_block_updates(const Point& point) const {
    const Variances variances = prior_at(point).variances.for_means;
    System::Solution solution = system_.solve(variances);
    std::map<std::size_t, BlockUpdate> updates;
    double log_ratio = 0;
    if (solution.factor.is_valid()) {
      log_ratio = solution.log_determinant_ratio(skipped_columns());
      const std::vector<double> weights = solution.factor.solution();
      solution.factor.invert();
      for (const auto& [axis, block] : curves_) {
        const std::vector<std::uint32_t>& columns = equations_.blocks[block].columns;
        const bool is_dense = columns[0] + equations_.trailing > system_.columns();
        if (!is_dense) continue;
        updates.try_emplace(axis, solution.factor, weights, columns,
                            variances[system_.start_of(block)], skipped_columns());
      }
    }
    return [this, point, log_ratio, squares = solution.squares, updates = std::move(updates)](
               std::size_t axis, double coordinate) {
      Point moved = point;
      moved[axis] = coordinate;
      if (!updates.contains(axis)) return log_density(moved);
      const PriorAtPoint prior = prior_at(moved);
      const BlockUpdate::Change change =
          updates.at(axis).to(prior.variances.for_means[system_.start_of(curves_.at(axis))]);
      return log_density(prior.log_density, std::max(squares + change.squares, equations_.floor),
                         log_ratio + change.log_determinant_ratio);
    };
  }

  // One step of expectation propagation. A weight's cavity is its marginal posterior with its own
  // prior divided out: what the rows and the other priors say of it. Returns the largest change in
  // a cavity's z-score.
  double update_cavities(const Point& point, bool with_slopes) {
    const Variances variances = prior_at(point).variances.for_means;
    System::Solution solution = system_.solve(variances);
    if (!solution.factor.is_valid()) return 0;
    const std::vector<double> weights = solution.factor.solution();
    const double noise_sd = std::sqrt(noise_.variance(system_.count(), solution.squares));
    solution.factor.invert();
    SparseCholesky::Scratch scratch;
    const auto update = [&](SlopePrior& prior, const auto& columns, std::size_t first) {
      std::vector<SlopePrior::Marginal> marginals;
      for (const std::uint32_t column : columns) {
        const Entry unit{column, 1};
        marginals.push_back({weights[column] / noise_sd,
                             solution.factor.inverse_form({&unit, 1}, scratch),
                             variances[first++]});
      }
      return prior.update_cavities(marginals);
    };
    double change = 0;
    if (with_slopes)
      change = update(slope_prior_, equations_.slopes, system_.start_of(equations_.blocks.size()));
    for (auto& [block, first, prior, is_used] : level_priors_) {
      if (is_used)
        change = std::max(change, update(prior, equations_.blocks[block].columns, first));
    }
    if (with_slopes && !has_slope_variable_) {
      const Quadrature posterior = slope_prior_.scale_posterior();
      slope_match_ = slope_prior_.match(posterior);
      slope_log_scale_ = std::inner_product(posterior.points.begin(), posterior.points.end(),
                                            posterior.shares.begin(), 0.0);
    }
    return change;
  }

  // Gives the spike-and-slab prior to each factor whose levels it explains better than a Normal
  // prior does. Returns whether there is one.
  bool choose_level_priors(const Point& point) {
    const Variances variances = prior_at(point).variances.for_means;
    std::size_t first = variances.size();
    for (std::size_t index = 0; index < equations_.blocks.size(); ++index) {
      if (!equations_.blocks[index].may_stand_out) continue;
      const std::size_t levels = equations_.blocks[index].units();
      level_priors_.push_back(
          {index, first, {levels, equations_.observations / static_cast<double>(levels)}});
      first += levels;
    }
    if (!level_priors_.empty()) update_cavities(point, false);
    for (LevelPrior& levels : level_priors_)
      levels.is_used = levels.prior.beats_normal(log_scale_of(levels, variances));
    if (std::ranges::none_of(level_priors_, &LevelPrior::is_used)) level_priors_.clear();
    return !level_priors_.empty();
  }

  // The mode that is only the centre of a cubature need not be exact.
  [[nodiscard]] Mode climb(const Point& from) const {
    return find_mode(density_, from, rule_ == ScaleRule::integral ? 1e-2 : 1e-7,
                     system_.plan().fills_in());
  }

  // Updates the cavities and finds the mode in turn, until the cavities no longer move. With no
  // variable to climb, the first round is the only one, so it takes all the updates.
  Mode alternate(Mode mode) {
    const double tolerance = density_.operations < 1e6 ? 2e-3 : 5e-2;
    const int most_updates = mode.point.empty() ? 60 : 3;
    for (int round = 0; round < 25; ++round) {
      int updates = 0;
      while (updates < most_updates && update_cavities(mode.point, slopes_adapt_) > tolerance)
        ++updates;
      mode = climb(mode.point);
      if (updates == 0 || mode.point.empty()) break;
    }
    return mode;
  }

  // A curve's scale can have several local maxima: a flat line in much noise is one, and the curve
  // itself, in little noise, is another. This scans the scale of each curve over its whole range,
  // and moves it to its highest peak. It returns nothing if `mode` is already there.
  //
  // A rise that goes on to the end of the range is no peak. It leads to a curve through every row.
  [[nodiscard]] std::optional<Point> scan_curves(const Mode& mode) const {
    constexpr double step = 0.5;
    // At this scale the rows cannot tell a curve from none. Updating from far below it would lose
    // every digit.
    const double first = variable_for(0.1 / std::sqrt(equations_.observations), has_prior());
    Point centre = mode.point;
    for (const auto& [axis, block] : curves_)
      centre[axis] = std::max(has_prior() ? centre[axis] : std::abs(centre[axis]), first);
    const AlongAxes along = density_.through(centre);
    Mode best = mode;
    for (const auto& [axis, block] : curves_) {
      const double last =
          variable_for(std::sqrt(most_variance(equations_, equations_.blocks[block])), has_prior());
      std::vector<double> values(static_cast<std::size_t>(std::max(last - first, 0.0) / step));
      const std::size_t scanned = axis;
      Workers::for_each(values.size(), density_.operations * static_cast<double>(values.size()),
                        [&](std::size_t at) {
                          values[at] = along(scanned, first + step * static_cast<double>(at));
                        });
      const auto [position, peak] = highest_peak(values);
      Point moved = best.point;
      moved[axis] = first + step * position;
      if (std::abs(moved[axis] - centre[axis]) < step || peak < along(axis, centre[axis])) continue;
      if (const double value = log_density(moved); value > best.value) best = {moved, value};
    }
    return best.value > mode.value ? std::optional(best.point) : std::nullopt;
  }

  // Each round ends higher than the last.
  [[nodiscard]] Mode climb_highest(const Point& from) const {
    Mode mode = climb(from);
    for (int round = 0; round < 10 && !curves_.empty() && std::isfinite(mode.value); ++round) {
      const std::optional<Point> higher = scan_curves(mode);
      if (!higher) break;
      mode = climb(*higher);
    }
    return mode;
  }

  Mode search() {
    Mode mode{start()};
    if (!slopes_adapt_ || !mode.point.empty()) mode = climb_highest(mode.point);
    if (slopes_adapt_) mode = alternate(mode);
    if (has_prior() && choose_level_priors(mode.point)) mode = alternate(climb(mode.point));
    if (!std::isfinite(mode.value)) {
      throw InputError("the terms are too nearly dependent for their scales to be estimated",
                       "leave out terms that repeat others, or lower a polynomial's degree");
    }
    return mode;
  }

  const System& system_;
  const Equations& equations_;
  ScaleRule rule_;
  const NoisePrior& noise_;
  LogDensity density_;
  // The block of each axis that is a curve's scale.
  std::map<std::size_t, std::size_t> curves_;

  SlopePrior slope_prior_;
  // Whether the slopes have a slab, or just share the spike's scale.
  bool slopes_adapt_;
  // Whether the slopes' log s is the last variable of a point. If not, SlopePrior sums it out,
  // which gives the next two.
  bool has_slope_variable_;
  SlopePrior::Match slope_match_;
  double slope_log_scale_ = 0;
  // One for each block whose levels may stand out, or none.
  std::vector<LevelPrior> level_priors_;
};

}  // namespace

bool rows_are_ample(double observations, std::size_t slopes) {
  return observations >= 100 + 2 * static_cast<double>(slopes);
}

BlockScales block_scales(const Equations& equations, const double* variables, bool has_prior) {
  BlockScales result;
  for (const ScaledBlock& block : equations.blocks) {
    const std::size_t width = block.width;
    const auto [l, log_prior] = covariance_factor(variables, block, has_prior);
    variables += width * (width + 1) / 2;
    result.log_prior += log_prior;
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t j = 0; j < width; ++j) {
        const double* const row = &l[i * width];
        const double entry = std::inner_product(row, row + width, &l[j * width], 0.0);
        result.variances.push_back(i == j ? regularised(entry, most_variance(equations, block))
                                          : entry);
      }
    }
  }
  return result;
}

std::vector<double> block_variables(const Equations& equations, const Variances& variances,
                                    bool has_prior) {
  std::vector<double> point;
  for (const double* next = variances.data(); const ScaledBlock& block : equations.blocks) {
    for (std::size_t i = 0; i < block.width; ++i, next += block.width) {
      point.resize(point.size() + i);
      point.push_back(variable_for(std::sqrt(next[i]), has_prior));
    }
  }
  return point;
}

Scales settle_scales(const System& system, ScaleRule rule, const NoisePrior& noise) {
  return ScaleSearch(system, rule, noise).run();
}

}  // namespace suitei::regression::detail
