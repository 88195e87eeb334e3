#pragma once

#include <numeric>
#include <vector>

#include "base/random.h"
#include "crf/train/objective/labelled_lattice.h"
#include "crf/train/online/online.h"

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

[[noreturn]] void throw_diverged(Algorithm algorithm);

// The two halves of train_online(), for options that have been checked.
[[nodiscard]] OnlineResult train_sgd(const CorpusData& corpus, const FeatureRows& rows,
                                     const TrainOptions& options, std::span<double> weights,
                                     const EpochObserver& on_epoch);
[[nodiscard]] OnlineResult train_by_mistakes(const CorpusData& corpus, const FeatureRows& rows,
                                             const TrainOptions& options, std::span<double> weights,
                                             const EpochObserver& on_epoch);

}  // namespace suitei::crf
