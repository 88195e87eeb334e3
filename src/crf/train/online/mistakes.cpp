// The trainers that learn from the best path when it is wrong: the averaged perceptron (Collins
// 2002), passive-aggressive (Crammer et al. 2006) and AROW (Crammer et al. 2009).

#include <cmath>
#include <utility>

#include "crf/train/online/epochs.h"

namespace suitei::crf {
namespace {

/// How the best path of a sequence differs from the best one that agrees with its labels.
struct PathError {
  struct Entry {
    std::size_t feature;
    double value;
  };

  std::size_t tokens = 0;
  std::size_t wrong_tokens = 0;
  /// The gold path's feature values less the best path's, without zeros.
  std::vector<Entry> difference;
  /// The best path's score less the gold path's.
  double lead = 0;
};

class PathErrorFinder {
 public:
  PathErrorFinder(const CorpusData& corpus, const FeatureRows& rows, Algorithm algorithm)
      : lattice_(corpus, rows), algorithm_(algorithm), sums_(rows.cells.size()) {}

  void set_weights(std::span<const double> weights) { lattice_.set_weights(weights); }

  /// Only the counts are set if no token is wrong.
  const PathError& find(std::size_t sequence) {
    lattice_.load(sequence);
    if (!lattice_.all_paths.viterbi(best_)) throw_diverged(algorithm_);
    error_.tokens = best_.size();
    error_.wrong_tokens = 0;
    for (std::size_t t = 0; t < best_.size(); ++t) {
      const Labels labels = lattice_.labels[t];
      if (!labels.empty() && slot_of(labels, best_[t]) == labels.size()) ++error_.wrong_tokens;
    }
    if (error_.wrong_tokens > 0) {
      find_gold_path();
      subtract_paths(observe(lattice_.corpus, sequence));
    }
    return error_;
  }

 private:
  void find_gold_path() {
    gold_.clear();
    for (const Labels labels : lattice_.labels) {
      if (labels.size() == 1) gold_.push_back(labels[0]);
    }
    if (gold_.size() == best_.size()) return;
    lattice_.narrow();
    if (!lattice_.gold_paths.viterbi(gold_)) throw_diverged(algorithm_);
  }

  void subtract_paths(const Observations& input) {
    touched_.clear();
    const auto add = [&](std::span<const std::size_t> path, std::size_t token, double sign) {
      visit_fired_features(lattice_.potentials.rows(), input, path, token,
                           [&](std::size_t feature, double value) {
                             if (sums_[feature] == 0) touched_.push_back(feature);
                             sums_[feature] += sign * value;
                           });
    };
    for (std::size_t t = 0; t < best_.size(); ++t) {
      if (best_[t] == gold_[t] && (t == 0 || best_[t - 1] == gold_[t - 1])) continue;
      add(gold_, t, 1);
      add(best_, t, -1);
    }
    error_.difference.clear();
    error_.lead = 0;
    for (const std::size_t feature : touched_) {
      const double value = std::exchange(sums_[feature], 0);
      if (value == 0) continue;
      error_.difference.push_back({feature, value});
      error_.lead -= value * lattice_.potentials.weights()[feature];
    }
  }

  LabelledLattice lattice_;
  Algorithm algorithm_;
  std::vector<std::size_t> best_;
  std::vector<std::size_t> gold_;
  /// By feature; all 0 between calls.
  std::vector<double> sums_;
  std::vector<std::size_t> touched_;
  PathError error_;
};

class MistakeLearner {
 public:
  MistakeLearner(const TrainOptions& options, std::span<const double> start)
      : algorithm_(options.algorithm),
        options_(options.online),
        weights_(start.begin(), start.end()) {
    if (algorithm_ == Algorithm::arow) {
      variances_.assign(start.size(), options_.arow_variance);
    } else if (algorithm_ == Algorithm::perceptron || options_.pa_averaging) {
      timed_steps_.resize(start.size());
    }
  }

  /// Takes a step, and returns the loss of a sequence with this `weight`.
  double learn(const PathError& error, double weight) {
    const auto wrong = static_cast<double>(error.wrong_tokens);
    double loss = 0;
    if (algorithm_ == Algorithm::perceptron) {
      loss = wrong / static_cast<double>(error.tokens);
      step(error, weight);
    } else if (algorithm_ == Algorithm::passive_aggressive) {
      loss = error.lead + (options_.pa_error_sensitive ? std::sqrt(wrong) : 1);
      step(error, weight * aggressiveness(error, loss));
    } else {
      loss = error.lead + wrong;
      step_by_confidence(error, weight, loss);
    }
    return weight * loss;
  }

  void count_sequence() { ++time_; }

  [[nodiscard]] std::span<const double> weights() const { return weights_; }

  /// The mean of the weights over time if they are averaged, and otherwise the last.
  void write_result(std::span<double> result) const {
    for (std::size_t k = 0; k < result.size(); ++k) {
      result[k] = timed_steps_.empty() ? weights_[k] : weights_[k] - timed_steps_[k] / time_;
      if (!std::isfinite(result[k])) throw_diverged(algorithm_);
    }
  }

 private:
  [[nodiscard]] double aggressiveness(const PathError& error, double loss) const {
    double square = 0;
    for (const auto [feature, value] : error.difference) square += value * value;
    if (options_.pa_type == 2) return loss / (square + 0.5 / options_.pa_c);
    return options_.pa_type == 1 ? std::min(options_.pa_c, loss / square) : loss / square;
  }

  void step(const PathError& error, double size) {
    for (const auto [feature, value] : error.difference) {
      weights_[feature] += size * value;
      if (!timed_steps_.empty()) timed_steps_[feature] += time_ * size * value;
    }
  }

  void step_by_confidence(const PathError& error, double weight, double loss) {
    double spread = options_.arow_gamma;
    for (const auto [feature, value] : error.difference) {
      spread += variances_[feature] * (weight * value) * (weight * value);
    }
    for (const auto [feature, value] : error.difference) {
      const double change = weight * value;
      double& variance = variances_[feature];
      weights_[feature] += loss / spread * variance * change;
      variance = 1 / (1 / variance + change * change / options_.arow_gamma);
    }
  }

  Algorithm algorithm_;
  OnlineOptions options_;
  std::vector<double> weights_;
  /// For averaging: the sum of each step times the time at which it was taken.
  std::vector<double> timed_steps_;
  double time_ = 1;
  /// For AROW.
  std::vector<double> variances_;
};

}  // namespace

Solution solve_by_mistakes(Task& task, const CorpusData& corpus) {
  auto& [space, options, monitor, start, free_tokens] = task;
  Solution result{std::move(start)};
  const int epochs = options.max_iterations > 0 ? options.max_iterations : 100;
  SequenceOrder order(corpus.sequences(), options.seed);
  MistakeLearner learner(options, result.weights);
  PathErrorFinder finder(corpus, space.rows(), options.algorithm);
  finder.set_weights(learner.weights());
  while (result.iterations < epochs && result.stop_reason != StopReason::converged &&
         !monitor.stop_reason()) {
    result.objective = 0;
    for (const std::size_t sequence : order.shuffle()) {
      if (const PathError& error = finder.find(sequence); error.wrong_tokens > 0) {
        result.objective += learner.learn(error, corpus.sequence_weights[sequence]);
        finder.set_weights(learner.weights());
      }
      learner.count_sequence();
    }
    learner.write_result(result.weights);
    end_epoch(monitor, result, result.objective);
    const double mean_loss = result.objective / static_cast<double>(corpus.sequences());
    // An epoch without a mistake ends AROW, but still moves the others' average.
    const bool is_done = options.algorithm == Algorithm::arow ? mean_loss <= options.online.epsilon
                                                              : mean_loss < options.online.epsilon;
    if (is_done) result.stop_reason = StopReason::converged;
  }
  if (!monitor.best_weights().empty()) result.weights = monitor.best_weights();
  return result;
}

}  // namespace suitei::crf
