#include "suitei/crf/distributed.h"

#include <gtest/gtest.h>

#include <deque>
#include <utility>

#include "crf/train/random_corpus.h"

namespace suitei::crf::distributed {
namespace {

template <class Real>
ClusterSum<Real> sum_over(std::deque<Worker>& workers,
                          double (Worker::*method)(std::span<const Real>,
                                                   std::span<Real>) = &Worker::evaluate) {
  return [&workers, method](std::span<const Real> x, std::span<Real> gradient) {
    std::ranges::fill(gradient, 0);
    std::vector<Real> part(gradient.size());
    double loss = 0;
    for (Worker& worker : workers) {
      loss += (worker.*method)(x, std::span(part));
      for (std::size_t j = 0; j < part.size(); ++j) gradient[j] += part[j];
    }
    return loss;
  };
}

TEST(Distributed, UnevenShardsGiveTheSingleMachineFit) {
  for (const bool partial : {false, true}) {
    std::vector<Sequence> all = test::random_sequences(
        {.labels = 5, .sequences = 60, .longest = 5, .valued = partial, .partial = partial});
    all.push_back(Sequence().add_token().add_attribute("bias").add_label("only here"));
    const std::span<const Sequence> sequences = all;
    const std::vector shards{sequences.first(0), sequences.first(3), sequences.subspan(3, 40),
                             sequences.subspan(43)};
    TrainOptions options;
    options.min_attribute_count = partial ? 2 : 0;

    Summary summary(test::ready_made_corpus());
    for (const auto& shard : shards) {
      summary.merge(Summary::from_bytes(Summary(test::ready_made_corpus(shard)).to_bytes()));
    }
    const Coordinator coordinator(std::move(summary), options);
    std::deque<Worker> workers;
    for (const auto& shard : shards) {
      workers.emplace_back(test::ready_made_corpus(shard), coordinator.plan(), 1);
    }
    const TrainResult result =
        coordinator.train(sum_over<float>(workers), sum_over<double>(workers));

    const TrainResult expected = train(test::ready_made_corpus(sequences), options);
    EXPECT_EQ(result.model.labels(), expected.model.labels());
    EXPECT_NEAR(result.objective, expected.objective, 1e-6);
    ASSERT_EQ(result.model.weights().size(), expected.model.weights().size());
    for (std::size_t k = 0; k < result.model.weights().size(); ++k) {
      EXPECT_NEAR(result.model.weights()[k], expected.model.weights()[k], 1e-3);
    }
  }
}

TEST(Distributed, WorkersWarmUpAsOneMachineDoes) {
  const std::vector<Sequence> all =
      test::random_sequences({.labels = 5, .sequences = 8000, .longest = 8});
  const std::span<const Sequence> sequences = all;
  const std::vector shards{sequences.first(0), sequences.first(4000), sequences.subspan(4000)};
  TrainOptions options;
  options.threads = 2;
  int passes = 0;
  options.on_progress = [&](const Progress& progress) {
    passes += progress.iteration > 0 && progress.step == 0 ? 1 : 0;
    return true;
  };
  const TrainResult expected = train(test::ready_made_corpus(sequences), options);
  const int local_passes = std::exchange(passes, 0);

  Summary summary(test::ready_made_corpus());
  for (const auto& shard : shards) summary.merge(Summary(test::ready_made_corpus(shard)));
  const Coordinator coordinator(std::move(summary), options);
  std::deque<Worker> workers;
  for (const auto& shard : shards)
    workers.emplace_back(test::ready_made_corpus(shard), coordinator.plan(), 1);
  const TrainResult result = coordinator.train(sum_over<float>(workers), sum_over<double>(workers),
                                               sum_over<float>(workers, &Worker::descend));
  EXPECT_GT(passes, 0);
  EXPECT_EQ(passes, local_passes);
  EXPECT_NEAR(result.objective, expected.objective, 1e-4 * expected.objective);
}

}  // namespace
}  // namespace suitei::crf::distributed
