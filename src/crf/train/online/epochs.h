#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "base/random.h"
#include "crf/train/objective/labelled_lattice.h"
#include "crf/train/objective/task.h"
#include "suitei/error.h"

namespace suitei::crf {

/// The order in which an online trainer meets the sequences.
class SequenceOrder {
 public:
  SequenceOrder(std::size_t sequences, std::uint64_t seed) : random_(seed), order_(sequences) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  [[nodiscard]] std::span<const std::size_t> shuffle() {
    random_.shuffle(std::span(order_));
    return order_;
  }

 private:
  Random random_;
  std::vector<std::size_t> order_;
};

[[noreturn]] inline void throw_diverged(Algorithm algorithm) {
  throw InputError(std::string(to_string(algorithm)) + " diverged: scores overflowed",
                   "scale the attributes' values to near 1, or use lbfgs, which takes any scale");
}

/// Counts an epoch, and shows the monitor the weights that stopping now would give.
inline void end_epoch(Monitor& monitor, Solution& found, double loss, double rate = 0) {
  Progress progress;
  progress.iteration = ++found.iterations;
  progress.objective = loss;
  progress.evaluations = 1;
  progress.step = rate;
  progress.weight_norm = std::sqrt(penalty(found.weights, 0, 1));
  progress.active_features = found.weights.size() - std::ranges::count(found.weights, 0.0);
  monitor.observe(progress, [&] { return found.weights; });
}

}  // namespace suitei::crf
