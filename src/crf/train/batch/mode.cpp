#include "crf/train/batch/mode.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "crf/train/batch/stochastic_descent.h"
#include "crf/train/bayes/posterior.h"

namespace suitei::crf {
namespace {

// Plain L-BFGS reaches a looser tolerance in a few iterations, so a preconditioner would not pay.
constexpr double loose_tolerance = 2e-3;

/// Norms over the features' own weights, which is what users and CRFsuite's rule speak of.
struct Norms {
  double weight_square = 0;
  double gradient_square = 0;
  std::size_t active = 0;
};

/// The search has up to four stages, and ends in whichever meets the tolerance: a warm-up by SGD,
/// L-BFGS preconditioned by SVRG, plain L-BFGS in float32, and the same in float64.
class ModeSearch {
 public:
  ModeSearch(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
             Team& team, Monitor& monitor)
      : space_(space), likelihood_(likelihood), options_(options), team_(team), monitor_(monitor) {
    const double labels = space.rows().labels;
    const double work = static_cast<double>(space.corpus_size.tokens) * (100 + labels * labels);
    is_small_ = work < 1e6 && space.variables < 50'000;
    tolerance_ = options.tolerance > 0 ? options.tolerance : (is_small_ ? 1e-10 : 2e-5);
  }

  Solution run(std::vector<double>& x) {
    stop_reason_ = monitor_.stop_reason();
    if (space_.variables == 0) stop_reason_ = StopReason::converged;
    if (!stop_reason_ && should_warm_up(x)) run_stochastic_stages(x);
    if (!stop_reason_ && !is_small_) run_lbfgs<float>(x);
    if (!stop_reason_ && !run_lbfgs<double>(x)) {
      // Rounding stops the line search at the minimum too.
      const bool settled =
          gap_bound_ <= 1e-8 * mode_.objective || last_gain() <= 1e-8 * mode_.objective;
      stop_reason_ = settled ? StopReason::converged : StopReason::no_progress;
    }
    mode_.stop_reason = *stop_reason_;
    return mode_;
  }

 private:
  [[nodiscard]] int memories() const {
    if (options_.memories > 0) return options_.memories;
    return space_.variables > 2'000'000 ? 6 : 10;
  }

  /// Patience and CRFsuite's rule judge each step, so they get L-BFGS's steps only.
  [[nodiscard]] bool should_warm_up(std::span<const double> x) const {
    const int limit = options_.max_iterations;
    return space_.corpus_size.tokens >= 20'000 && options_.c2 > 0 && options_.patience == 0 &&
           !options_.crfsuite_stopping && (limit == 0 || limit >= 2 * warm_up_passes) &&
           std::ranges::count(x, 0.0) == std::ssize(x);
  }

  void run_stochastic_stages(std::vector<double>& x) {
    const auto report = [&](double value, std::span<const float> point, int tries) {
      const Norms norms =
          monitor_.wants_norms() ? measure<float>({.x = point, .gradient = point}) : Norms{};
      Progress progress;
      progress.iteration = ++mode_.iterations;
      progress.objective = value;
      progress.weight_norm = std::sqrt(norms.weight_square);
      progress.active_features = norms.active;
      progress.evaluations = tries;
      return monitor_.observe(progress, [&] { return space_.to_weights(point); });
    };
    StochasticDescent descent(space_, likelihood_, options_, team_);
    // These stages work in float32, and take the most memory, so `x` gives up its own meanwhile.
    x = std::vector<double>();
    release_free_memory();
    std::optional<AlignedVector<float>> point = descent.warm_up(report);
    stop_reason_ = monitor_.stop_reason();
    if (!point) return x.resize(space_.variables);
    // The diagonal scaling is there to hurry the rare features, and the warm-up has settled those.
    scale_exponent_ = 0.1F;
    if (!stop_reason_ && tolerance_ <= loose_tolerance && descent.prepare_preconditioner())
      run_preconditioned(descent, *point);
    x.assign(point->begin(), point->end());
  }

  void run_preconditioned(StochasticDescent& descent, AlignedVector<float>& x) {
    // The preconditioner has taken one to count occurrences.
    ++passes_;
    optimize::minimize_preconditioned(
        counted_likelihood<float>(), descent.penalties(),
        [&](std::span<const float> point, float step_multiplier, std::span<float> q) {
          passes_ += 2;
          return descent.precondition(point, step_multiplier, q);
        },
        x, team_,
        [&](const optimize::Iterate<float>& iterate) {
          stop_reason_ = judge(iterate);
          return !stop_reason_ && float_suffices();
        });
  }

  template <class Real>
  optimize::Objective<Real> counted_likelihood() {
    return [this](std::span<const Real> x, std::span<Real> gradient) {
      ++passes_;
      return likelihood_.evaluate(x, gradient);
    };
  }

  template <class Real>
  bool run_lbfgs(std::span<double> x) {
    values_.clear();
    return optimize::minimize<Real>(
        counted_likelihood<Real>(),
        make_coordinates(space_, options_.c1, *options_.c2, scale_exponent_), x, memories(), team_,
        [&](const optimize::Iterate<Real>& iterate) {
          stop_reason_ = judge(iterate);
          return !stop_reason_ && (std::is_same_v<Real, double> || float_suffices());
        });
  }

  void time_iterations() {
    if (values_.size() == 1) {
      stopwatch_ = {};
      parallel_before_ = team_.parallel_seconds();
    } else {
      mode_.serial_share = 1 - (team_.parallel_seconds() - parallel_before_) / stopwatch_.seconds();
    }
  }

  [[nodiscard]] double last_gain() const {
    return values_.size() < 2 ? 0 : values_[values_.size() - 2] - values_.back();
  }

  /// Whether the gain still to come is larger than float32 can show.
  [[nodiscard]] bool float_suffices() const {
    constexpr double float_resolution = 5e-7;
    return !likelihood_.was_out_of_range() && std::isfinite(mode_.objective) &&
           optimize::estimate_gap(values_) > float_resolution * mode_.objective;
  }

  template <class Real>
  std::optional<StopReason> judge(const optimize::Iterate<Real>& iterate) {
    values_.push_back(iterate.value);
    time_iterations();
    mode_.objective = iterate.value;
    gap_bound_ = iterate.gap_bound;
    const Norms norms =
        monitor_.wants_norms() || options_.crfsuite_stopping ? measure(iterate) : Norms{};
    // The starting point is iteration 0.
    if (iterate.number == 0 && mode_.iterations == 0) passes_ = 0;
    if (iterate.number > 0) {
      Progress progress;
      progress.iteration = ++mode_.iterations;
      progress.objective = iterate.value;
      progress.gradient_norm = std::sqrt(norms.gradient_square);
      progress.weight_norm = std::sqrt(norms.weight_square);
      progress.active_features = norms.active;
      progress.evaluations = std::exchange(passes_, 0);
      progress.step = iterate.step;
      if (!monitor_.observe(progress, [&] { return space_.to_weights(iterate.x); })) {
        return monitor_.stop_reason();
      }
    }
    // Every sequence then has its own labels with probability over 0.999.
    const bool fits_perfectly = iterate.value < 1e-3 * space_.corpus_size.lightest_sequence;
    if (options_.estimate == Estimate::ml && fits_perfectly && iterate.number > 0) {
      return StopReason::separable;
    }
    if (has_converged(norms, iterate.gap_estimate)) return StopReason::converged;
    if (iterate.number > 0 && mode_.iterations == options_.max_iterations)
      return StopReason::max_iterations;
    return std::nullopt;
  }

  [[nodiscard]] bool has_converged(const Norms& norms, double gap_estimate) const {
    const double value = values_.back();
    if (!options_.crfsuite_stopping) {
      // Under an L1 penalty, a lull between two bursts can fill a short window.
      const bool has_lulls = options_.c1 > 0 && values_.size() > 40;
      // A loose tolerance is met early, while convergence is still slowing and the latest gains
      // promise too little. So at least as much again is expected. The gradient's bound is seldom
      // under ten times the true gap, and may raise the estimate fourfold, which outlasts a lull.
      const bool is_early = tolerance_ > loose_tolerance && options_.c1 == 0;
      double gap = optimize::estimate_gap(values_, has_lulls ? 10 : 5, is_early ? 0.5 : 0.3);
      if (is_early) gap = std::min(std::max(gap, gap_bound_ / 10), 4 * gap);
      return std::min({gap_bound_, gap, gap_estimate}) <= tolerance_ * value;
    }
    const auto [epsilon, period, delta] = *options_.crfsuite_stopping;
    return norms.gradient_square <= epsilon * epsilon * std::max(1.0, norms.weight_square) ||
           (period > 0 && std::ssize(values_) > period &&
            values_[values_.size() - 1 - period] - value < delta * value);
  }

  template <class Real>
  Norms measure(const optimize::Iterate<Real>& iterate) {
    std::vector<Norms> parts(team_.size());
    team_.run([&](int member) {
      Norms norms;
      const Range rows = split_range(space_.all_rows().end, team_.size(), member);
      space_.for_each_feature(rows, [&](std::size_t row, std::size_t, std::size_t variable) {
        const double weight = iterate.x[variable] / space_.gain(row);
        double slope = iterate.gradient[variable] * space_.unit(row);
        slope += weight == 0 ? -std::clamp(slope, -options_.c1, options_.c1)
                             : std::copysign(options_.c1, weight);
        norms.weight_square += weight * weight;
        norms.gradient_square += slope * slope;
        norms.active += weight != 0 ? 1 : 0;
      });
      parts[member] = norms;
    });
    Norms total;
    for (const Norms& part : parts) {
      total.weight_square += part.weight_square;
      total.gradient_square += part.gradient_square;
      total.active += part.active;
    }
    return total;
  }

  const FeatureSpace& space_;
  Likelihood& likelihood_;
  const TrainOptions& options_;
  Team& team_;
  Monitor& monitor_;
  bool is_small_;
  double tolerance_;
  /// Of plain L-BFGS's diagonal scaling; see make_coordinates().
  float scale_exponent_ = 0.15F;
  /// The objective after each iteration in the present precision.
  std::vector<double> values_;
  double gap_bound_ = 0;
  /// Over the data, since the last report. One of SVRG takes two gradients, and counts as two.
  int passes_ = 0;
  std::optional<StopReason> stop_reason_;
  Stopwatch stopwatch_;
  double parallel_before_ = 0;
  Solution mode_;
};

}  // namespace

Solution find_mode(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
                   Team& team, Monitor& monitor, std::vector<double>& x) {
  return ModeSearch(space, likelihood, options, team, monitor).run(x);
}

Solution solve_in_batch(Task& task, Likelihood& likelihood, Team& team) {
  auto& [space, options, monitor, start, free_tokens] = task;
  std::vector<double> x = space.to_variables(std::exchange(start, {}));
  release_free_memory();
  Solution found = find_mode(space, likelihood, options, team, monitor, x);
  if (!monitor.best_weights().empty()) x = space.to_variables(monitor.best_weights());
  const double loss = likelihood.evaluate(x, std::span<double>());
  if (options.estimate == Estimate::bayes) {
    found.sample = sample_posterior(space, likelihood, options, team, monitor, x);
    if (found.sample) found.stop_reason = StopReason::sampled;
  }
  found.weights = space.to_weights<double>(x);
  found.objective = loss + penalty(found.weights, options.c1, *options.c2);
  return found;
}

Solution solve_by_lbfgs(Task& task, const CorpusData& corpus) {
  Team team(useful_threads(task.options.threads, corpus));
  Shard shard(corpus, task.space, team);
  if (task.free_tokens && !shard.has_general_sequences()) task.free_tokens();
  return solve_in_batch(task, shard, team);
}

}  // namespace suitei::crf
