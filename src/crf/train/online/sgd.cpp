// Stochastic gradient descent on the likelihood with the c2 penalty (Bottou 2010).

#include <cmath>
#include <limits>
#include <utility>

#include "crf/train/objective/shard.h"
#include "crf/train/online/epochs.h"

namespace suitei::crf {
namespace {

constexpr double diverged = std::numeric_limits<double>::infinity();

/// Each of N sequences carries a share lambda / 2 |w|^2 of the penalty, with lambda = 2 c2 / N.
/// Update t has the rate 1 / (lambda (t0 + t)). Weights are kept as `scale_` times `values_`, so
/// that shrinking them all is one multiplication.
class Descent {
 public:
  Descent(const CorpusData& corpus, const FeatureRows& rows, double c2)
      : lattice_(corpus, rows), lambda_(2 * c2 / static_cast<double>(corpus.sequences())) {
    if (lattice_.potentials.has_edges()) pending_.resize(rows.cells.size());
  }

  void start(std::span<const double> weights, double rate) {
    values_.assign(weights.begin(), weights.end());
    scale_ = 1;
    time_ = 1 / (lambda_ * rate);
  }

  /// Updates on each sequence. Returns the losses met, plus the sequences' share of the penalty.
  double pass(std::span<const std::size_t> sequences) {
    double loss = 0;
    for (const std::size_t sequence : sequences) {
      loss += update(sequence);
      if (!std::isfinite(loss)) return diverged;
    }
    fold_scale();
    return loss + penalty_of(sequences.size());
  }

  /// The same without updating.
  double measure(std::span<const std::size_t> sequences) {
    lattice_.set_weights(values_);
    double loss = penalty_of(sequences.size());
    for (const std::size_t sequence : sequences) loss += lattice_.add(sequence, {});
    return loss;
  }

  [[nodiscard]] std::span<const double> weights() const { return values_; }
  [[nodiscard]] double rate() const { return rate_; }

 private:
  double update(std::size_t sequence) {
    rate_ = 1 / (lambda_ * time_++);
    scale_ *= 1 - rate_ * lambda_;
    if (!(std::abs(scale_) > 1e-9)) fold_scale();
    lattice_.potentials.set_weights({.values = values_.data(), .scale = scale_});
    const double loss =
        lattice_.add(sequence, pending_.empty() ? values_ : pending_, -rate_ / scale_);
    if (!pending_.empty()) apply_pending(sequence);
    return loss;
  }

  void apply_pending(std::size_t sequence) {
    const auto apply = [&](Range row) {
      for (auto [k, end] = row; k < end; ++k) values_[k] += std::exchange(pending_[k], 0);
    };
    const FeatureRows& rows = lattice_.potentials.rows();
    const Observations input = observe(lattice_.corpus, sequence);
    for (std::size_t t = 0; t < input.size(); ++t)
      input.for_each_attribute(t, [&](std::uint32_t id, double /*value*/) { apply(rows.row(id)); });
    apply(rows.transition_row());
  }

  void fold_scale() {
    for (double& value : values_) value *= scale_;
    scale_ = 1;
  }

  [[nodiscard]] double penalty_of(std::size_t sequences) const {
    return lambda_ / 2 * static_cast<double>(sequences) *
           std::inner_product(values_.begin(), values_.end(), values_.begin(), 0.0);
  }

  LabelledLattice lattice_;
  double lambda_;
  std::vector<double> values_;
  double scale_ = 1;
  /// t0 + t.
  double time_ = 1;
  double rate_ = 0;
  /// The backward pass reads the weights of transitions that depend on the input, so with those a
  /// step is gathered here first.
  std::vector<double> pending_;
};

/// The first rate whose pass over `sample` has the least loss. Rates rise while they improve on
/// the start, and then fall from the first.
double calibrate(Descent& descent, std::span<const double> start,
                 std::span<const std::size_t> sample, const OnlineOptions& options) {
  descent.start(start, options.calibration_eta);
  const double baseline = descent.measure(sample);
  double rate = options.calibration_eta;
  double best_rate = rate;
  double best_loss = diverged;
  bool is_rising = true;
  int wanted = options.calibration_candidates;
  for (int trial = 1; trial < options.calibration_max_trials && wanted > 0; ++trial) {
    descent.start(start, rate);
    const double loss = descent.pass(sample);
    if (loss < best_loss) {
      best_loss = loss;
      best_rate = rate;
    }
    const bool is_good = loss < baseline;
    if (is_good) --wanted;
    if (is_rising && (!is_good || wanted == 0)) {
      is_rising = false;
      wanted = options.calibration_candidates;
      rate = options.calibration_eta;
    }
    rate = is_rising ? rate * options.calibration_rate : rate / options.calibration_rate;
  }
  return best_rate;
}

void descend(Task& task, const CorpusData& corpus, Solution& result) {
  const TrainOptions& options = task.options;
  const std::span<double> weights = result.weights;
  const int epochs = options.max_iterations > 0 ? options.max_iterations : 1000;
  const CrfsuiteStopping stop = options.crfsuite_stopping.value_or(CrfsuiteStopping{.delta = 1e-6});
  SequenceOrder order(corpus.sequences(), options.seed);
  Descent descent(corpus, task.space.rows(), *options.c2);
  const std::span<const std::size_t> all = order.shuffle();
  const auto sample =
      all.first(std::min<std::size_t>(all.size(), options.online.calibration_samples));
  descent.start(weights, calibrate(descent, weights, sample, options.online));
  const double first_loss = descent.measure(all);

  std::vector<double> losses;
  while (result.iterations < epochs && result.stop_reason == StopReason::max_iterations &&
         !task.monitor.stop_reason()) {
    const double loss = losses.emplace_back(descent.pass(order.shuffle()));
    if (!std::isfinite(loss)) throw_diverged(options.algorithm);
    if (loss < result.objective) {
      result.objective = loss;
      std::ranges::copy(descent.weights(), weights.begin());
    }
    end_epoch(task.monitor, result, loss, descent.rate());
    if (stop.period > 0 && result.iterations > stop.period &&
        losses[losses.size() - 1 - stop.period] - loss < stop.delta * loss) {
      // A warm start at the optimum ends a little above it; badly scaled values end far above.
      const bool has_failed = result.objective > 1.5 * first_loss;
      result.stop_reason = has_failed ? StopReason::no_progress : StopReason::converged;
    }
  }
}

}  // namespace

Solution solve_by_sgd(Task& task, const CorpusData& corpus) {
  Solution result{.weights = std::move(task.start), .objective = diverged};
  if (!task.monitor.stop_reason()) descend(task, corpus, result);
  if (!task.monitor.best_weights().empty()) result.weights = task.monitor.best_weights();
  Team team(useful_threads(task.options.threads, corpus));
  const std::vector<double> x = task.space.to_variables(result.weights);
  result.objective = Shard(corpus, task.space, team).evaluate(x, std::span<double>()) +
                     penalty(result.weights, 0, *task.options.c2);
  return result;
}

}  // namespace suitei::crf
