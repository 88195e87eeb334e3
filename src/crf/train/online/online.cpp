#include "crf/train/online/online.h"

#include <fmt/core.h>

#include "crf/train/online/trainers.h"
#include "suitei/error.h"

namespace suitei::crf {

void throw_diverged(Algorithm algorithm) {
  throw InputError(fmt::format("{} diverged: scores overflowed", to_string(algorithm)),
                   "scale the attributes' values to near 1, or use lbfgs, which takes any scale");
}

OnlineResult train_online(const CorpusData& corpus, const FeatureRows& rows,
                          const TrainOptions& options, std::span<double> weights,
                          const EpochObserver& on_epoch) {
  check(OnlineOptions(options.online).list());
  const auto trainer = options.algorithm == Algorithm::sgd ? train_sgd : train_by_mistakes;
  return trainer(corpus, rows, options, weights, on_epoch);
}

}  // namespace suitei::crf
