#include "regression/solvers/sparse/scale_search.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "regression/solvers/sparse/cavities.h"
#include "stats/ascent.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// Likelihoods are maximised over the Cholesky factor of a covariance, whose entries are this times
// sinh(x): logarithmic when large, yet zero is an ordinary point.
constexpr double small_scale = 0.01;

// The lower triangle L of a covariance L L', and the log density of the values that made it.
struct Root {
  std::vector<double> entries;
  double log_prior = 0;
};

// A row of L has a half-Cauchy length, and a direction given by uniform partial correlations.
// Its values are the atanh of those, and then the log of the length.
Root root_from(const double* values, std::size_t width, bool has_prior) {
  Root root{std::vector<double>(width * width)};
  for (std::size_t i = 0; i < width; values += ++i) {
    double left = std::exp(values[i]);
    for (std::size_t j = 0; j <= i; ++j) {
      double& entry = root.entries[i * width + j];
      if (!has_prior) {
        entry = small_scale * std::sinh(values[j]);
      } else if (j < i) {
        entry = left * std::tanh(values[j]);
        left /= std::cosh(values[j]);
        root.log_prior -= std::numbers::ln2 + 2 * std::log(std::cosh(values[j]));
      } else {
        entry = left;
        root.log_prior += log_half_cauchy(values[j]);
      }
    }
  }
  return root;
}

class ScaleSearch {
 public:
  ScaleSearch(const System& system, ScaleRule rule, const NoisePrior& noise)
      : system_(system),
        equations_(system.equations()),
        slopes_(equations_.slopes.size()),
        rule_(rule),
        noise_(noise),
        adapts_(slopes_ >= least_adaptive_slopes),
        has_slope_axis_(slopes_ > 0 && !(adapts_ && rows_are_ample(system.count(), slopes_))),
        surface_{[this](const Point& point) { return height(point); }, system.plan().operations()},
        slope_cavities_(equations_.slopes, system.variance_count() - slopes_,
                        equations_.observations) {
    // Ample rows let the first cavities come from least squares.
    match_.for_means = match_.for_spreads = std::vector(slopes_, 1e9 / equations_.observations);
  }

  Scales run() {
    const Peak peak = find_peak();
    Cubature nodes{{peak.point}, {1}, peak.height};
    if (rule_ == ScaleRule::integral) nodes = integrate_about(surface_, peak, affordable_parts());
    Scales result{{},
                  nodes.log_integral,
                  slopes_ > 0 ? 0 : NAN,
                  peak.converged && is_within_bounds(peak.point)};
    for (std::size_t index = 0; index < nodes.points.size(); ++index) {
      result.parts.push_back(prior_at(nodes.points[index]).part);
      result.parts.back().share = nodes.shares[index];
      result.slope_scale +=
          nodes.shares[index] * (has_slope_axis_ ? nodes.points[index].back() : log_slope_scale_);
    }
    result.slope_scale = std::exp(result.slope_scale);
    return result;
  }

 private:
  struct WeightedPrior {
    Scales::Part part;
    double log_weight = 0;
  };

  struct Levels {
    std::size_t block;
    Cavities cavities;
    bool adapts = true;
  };

  // As SlopePrior counts it: of all the levels together.
  [[nodiscard]] double log_scale_of(const Levels& levels, const Variances& variances) const {
    const auto units = static_cast<double>(equations_.blocks[levels.block].units());
    return std::log(variances[system_.start_of(levels.block)] * units) / 2;
  }

  [[nodiscard]] bool has_prior() const {
    return rule_ == ScaleRule::mode || rule_ == ScaleRule::integral;
  }

  [[nodiscard]] std::size_t affordable_parts() const {
    return static_cast<std::size_t>(
        std::min(160e6 / system_.plan().bytes(), 1e9 / surface_.operations));
  }

  [[nodiscard]] double most_variance(const ScaledBlock& block) const {
    return 1e14 * static_cast<double>(block.units()) / equations_.observations;
  }

  [[nodiscard]] bool is_within_bounds(const Point& point) const {
    const Variances variances = prior_at(point).part.for_means;
    for (std::size_t index = 0; index < equations_.blocks.size(); ++index) {
      if (variances[system_.start_of(index)] > 0.5 * most_variance(equations_.blocks[index]))
        return false;
    }
    return true;
  }

  [[nodiscard]] Point start() const {
    Point point;
    for (const ScaledBlock& block : equations_.blocks) {
      for (std::size_t i = 0; i < block.width; ++i) {
        point.resize(point.size() + i);
        point.push_back(has_prior() ? -0.7 : std::asinh(0.5 / small_scale));
      }
    }
    if (has_slope_axis_) point.push_back(0);
    return point;
  }

  [[nodiscard]] SlopePrior::Match match_at(const Point& point) const {
    if (!has_slope_axis_) return match_;
    const double log_scale = point.back();
    const std::vector shared(slopes_, std::exp(2 * log_scale) / static_cast<double>(slopes_));
    const SlopePrior* const prior = slope_cavities_.prior();
    SlopePrior::Match match = prior != nullptr ? prior->match(prior->given(log_scale))
                                               : SlopePrior::Match{shared, shared};
    match.correction += log_half_cauchy(log_scale);
    return match;
  }

  [[nodiscard]] WeightedPrior prior_at(const Point& point) const {
    WeightedPrior result;
    Variances& variances = result.part.for_means;
    const double* values = point.data();
    for (const ScaledBlock& block : equations_.blocks) {
      const std::size_t width = block.width;
      const Root root = root_from(values, width, has_prior());
      values += width * (width + 1) / 2;
      result.log_weight += root.log_prior;
      // The bounds keep the covariance invertible, and its inverse from being lost in rounding.
      const double most = most_variance(block);
      for (std::size_t at = 0; at < width * width; ++at) {
        const double* const row = &root.entries[at / width * width];
        const double entry =
            std::inner_product(row, row + width, &root.entries[at % width * width], 0.0);
        variances.push_back(at % (width + 1) != 0 ? entry
                                                  : std::min(entry * (1 + 1e-9) + 1e-14, most));
      }
    }
    result.part.for_spreads = variances;
    const auto append = [&](const SlopePrior::Match& match) {
      std::ranges::copy(match.for_means, std::back_inserter(variances));
      std::ranges::copy(match.for_spreads, std::back_inserter(result.part.for_spreads));
      result.log_weight += match.correction;
    };
    append(match_at(point));
    for (const Levels& levels : levels_) {
      if (const SlopePrior* const prior = levels.cavities.prior();
          prior != nullptr && levels.adapts) {
        append(prior->match(prior->given(log_scale_of(levels, variances))));
      } else {
        const std::vector shared(equations_.blocks[levels.block].units(),
                                 variances[system_.start_of(levels.block)]);
        append({shared, shared});
      }
    }
    return result;
  }

  [[nodiscard]] double height(const Point& point) const {
    const auto [part, log_weight] = prior_at(point);
    const System::Solution solution = system_.solve(part.for_means);
    if (!solution.factor.is_valid()) return -HUGE_VAL;
    const bool keeps_flat = rule_ == ScaleRule::likelihood;
    const double count = keeps_flat ? equations_.observations : system_.count();
    const double fit =
        has_prior() ? noise_.log_marginal(count, solution.squares)
                    : -count / 2 * (1 + std::log(2 * std::numbers::pi * solution.squares / count));
    const double log_ratio = solution.log_determinant_ratio(keeps_flat ? equations_.flat : 0);
    return std::fmax(log_weight + fit + (equations_.log_precisions - log_ratio) / 2, -HUGE_VAL);
  }

  // Measures the cavities under the present priors, and returns the largest change in a z-score.
  double refresh_cavities(const Point& point, bool with_slopes) {
    const Variances variances = prior_at(point).part.for_means;
    System::Solution solution = system_.solve(variances);
    if (!solution.factor.is_valid()) return 0;
    const std::vector<double> weights = solution.factor.solution();
    const double noise_sd = std::sqrt(noise_.variance(system_.count(), solution.squares));
    solution.factor.invert();
    const auto refresh = [&](Cavities& cavities) {
      return cavities.refresh(solution.factor, weights, noise_sd, variances);
    };
    double change = with_slopes ? refresh(slope_cavities_) : 0;
    for (Levels& levels : levels_) {
      if (levels.adapts) change = std::max(change, refresh(levels.cavities));
    }
    if (with_slopes && !has_slope_axis_) {
      const Quadrature log_scales = slope_cavities_.prior()->integrated();
      match_ = slope_cavities_.prior()->match(log_scales);
      log_slope_scale_ = std::inner_product(log_scales.points.begin(), log_scales.points.end(),
                                            log_scales.shares.begin(), 0.0);
    }
    return change;
  }

  // Most factors have no level that stands out, and keep their one variance.
  bool find_outstanding_levels(const Point& point) {
    const Variances variances = prior_at(point).part.for_means;
    for (std::size_t first = variances.size(), index = 0; index < equations_.blocks.size();
         ++index) {
      const ScaledBlock& block = equations_.blocks[index];
      if (!block.may_stand_out) continue;
      const double rows = equations_.observations / static_cast<double>(block.units());
      levels_.push_back({index, {block.columns, first, rows}});
      first += block.units();
    }
    if (!levels_.empty()) refresh_cavities(point, false);
    for (Levels& levels : levels_) {
      const SlopePrior* const prior = levels.cavities.prior();
      levels.adapts = prior != nullptr && prior->beats_normal(log_scale_of(levels, variances));
    }
    if (std::ranges::none_of(levels_, &Levels::adapts)) levels_.clear();
    return !levels_.empty();
  }

  // The cavities and the scales are settled in turn.
  Peak settle(Peak peak) {
    const double settled = surface_.operations < 1e6 ? 2e-3 : 5e-2;
    for (int round = 0; round < 25; ++round) {
      int refreshes = 1;
      while (refresh_cavities(peak.point, adapts_) > settled &&
             ++refreshes <= (peak.point.empty() ? 60 : 3)) {
      }
      peak = ascend(surface_, peak.point, tolerance());
      if (refreshes == 1 || peak.point.empty()) break;
    }
    return peak;
  }

  [[nodiscard]] double tolerance() const { return rule_ == ScaleRule::integral ? 1e-2 : 1e-7; }

  Peak find_peak() {
    Peak peak{start()};
    if (!adapts_ || !peak.point.empty()) peak = ascend(surface_, peak.point, tolerance());
    if (adapts_) peak = settle(peak);
    if (has_prior() && find_outstanding_levels(peak.point))
      peak = settle(ascend(surface_, peak.point, tolerance()));
    if (!std::isfinite(peak.height)) {
      throw InputError("the terms are too nearly dependent for their scales to be estimated",
                       "leave out terms that repeat others, or lower a polynomial's degree");
    }
    return peak;
  }

  const System& system_;
  const Equations& equations_;
  std::size_t slopes_;
  ScaleRule rule_;
  const NoisePrior& noise_;
  bool adapts_;
  // Whether the slopes' scale is the last axis of the surface, or is summed out by SlopePrior.
  bool has_slope_axis_;
  Surface surface_;

  Cavities slope_cavities_;
  // Of each block that may stand out, or empty.
  std::vector<Levels> levels_;
  SlopePrior::Match match_;
  double log_slope_scale_ = 0;
};

}  // namespace

bool rows_are_ample(double observations, std::size_t slopes) {
  return observations >= 100 + 2 * static_cast<double>(slopes);
}

Scales settle_scales(const System& system, ScaleRule rule, const NoisePrior& noise) {
  return ScaleSearch(system, rule, noise).run();
}

}  // namespace suitei::regression::detail
