#include "crf/train/objective/shard.h"

#include <gtest/gtest.h>

#include <cmath>

#include "crf/train/objective/labelled_lattice.h"
#include "crf/train/random_corpus.h"
#include "support/enumeration.h"
#include "support/simd.h"

namespace suitei::crf {
namespace {

using test::CorpusShape;

class ShardCase {
 public:
  ShardCase(const CorpusShape& shape, FeatureSet features, double spread)
      : corpus_(test::random_corpus(shape)) {
    TrainOptions options;
    options.features = features;
    space_ = make_feature_space(corpus_.data(), take_census(corpus_.data()), options);
    Random random(shape.seed, 1);
    for (std::size_t j = 0; j < space_.variables; ++j) {
      x_.push_back(static_cast<float>(spread * random.normal()));
    }
  }

  /// `add_sequence` gives a sequence's loss and adds its gradient, by feature.
  template <class Oracle>
  void expect_as(Oracle add_sequence) {
    std::vector<double> by_feature(space_.features.cells.size());
    for (std::size_t s = 0; s < corpus_.sequences(); ++s) loss_ += add_sequence(s, by_feature);
    gradient_.resize(x_.size());
    space_.for_each_feature(space_.all_rows(), [&](std::size_t row, std::size_t k, std::size_t j) {
      gradient_[j] += by_feature[k] / space_.gain(row);
    });
    test::for_each_simd_target([&] {
      for (const int threads : {1, 3}) {
        Team team(threads);
        Shard shard(corpus_.data(), space_, team);
        check<float>(shard, 2e-5);
        check<double>(shard, 1e-11);
      }
    });
  }

  void expect_enumeration() {
    const std::vector<double> weights = space_.to_weights<double>(x_);
    expect_as([&](std::size_t sequence, std::span<double> gradient) {
      const test::Enumeration paths(corpus_.data(), sequence, space_.rows(), weights);
      paths.add_gradient(gradient);
      return paths.loss();
    });
  }

  void expect_general_lattice() {
    const std::vector<double> weights = space_.to_weights<double>(x_);
    const FeatureRows rows = space_.rows();
    LabelledLattice exact(corpus_.data(), rows);
    exact.set_weights(weights);
    expect_as([&](std::size_t s, std::span<double> gradient) { return exact.add(s, gradient); });
  }

  void expect_finite_differences() {
    test::for_each_simd_target([&] {
      Team team(1);
      Shard shard(corpus_.data(), space_, team);
      std::vector<double> gradient(x_.size());
      shard.evaluate(x_, std::span(gradient));
      for (std::size_t j = 0; j < x_.size(); j += 1 + x_.size() / 25) {
        const auto loss_at = [&](double offset) {
          std::vector<double> moved = x_;
          moved[j] += offset;
          return shard.evaluate(moved, std::span<double>());
        };
        EXPECT_NEAR(gradient[j], (loss_at(1e-5) - loss_at(-1e-5)) / 2e-5, 1e-6) << "variable " << j;
      }
    });
  }

  [[nodiscard]] bool merges_twins() const {
    return space_.variables < space_.features.cells.size();
  }

 private:
  template <class Real>
  void check(Shard& shard, double tolerance) const {
    const std::vector<Real> x(x_.begin(), x_.end());
    std::vector<Real> gradient(x.size(), 7);
    const double loss = shard.evaluate(std::span(x), std::span(gradient));
    EXPECT_NEAR(loss, loss_, tolerance * (1 + loss_));
    EXPECT_EQ(shard.evaluate(std::span(x), std::span<Real>()), loss);
    const double bound = tolerance * std::sqrt(static_cast<double>(corpus_.tokens()));
    for (std::size_t j = 0; j < x.size(); ++j) {
      ASSERT_NEAR(gradient[j], gradient_[j], bound * (1 + std::abs(gradient_[j])))
          << "variable " << j;
    }
  }

  Corpus corpus_;
  FeatureSpace space_;
  std::vector<double> x_;
  double loss_ = 0;
  std::vector<double> gradient_;
};

TEST(Shard, MatchesEnumerationOnBothSidesOfEachVectorWidth) {
  for (const std::size_t labels :
       {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 25, 32, 33, 48, 49, 65}) {
    SCOPED_TRACE(labels);
    const CorpusShape shape{.labels = labels,
                            .longest = labels < 10 ? 3U : 2U,
                            .valued = labels % 3 == 0,
                            .seed = labels};
    ShardCase all(shape, FeatureSet::all, 1);
    EXPECT_TRUE(all.merges_twins());
    all.expect_enumeration();
    ShardCase(shape, FeatureSet::observed, 1).expect_enumeration();
  }
}

TEST(Shard, MatchesEnumerationForExtremeWeights) {
  for (const double spread : {6.0, 40.0, 500.0, 1e7, 1e30}) {
    SCOPED_TRACE(spread);
    ShardCase({.labels = 5, .longest = 4}, FeatureSet::all, spread).expect_enumeration();
  }
}

TEST(Shard, MatchesEnumerationWithUnknownAndRestrictedLabels) {
  for (const FeatureSet features : {FeatureSet::observed, FeatureSet::all}) {
    ShardCase({.labels = 4, .sequences = 30, .valued = true, .partial = true}, features, 1)
        .expect_enumeration();
  }
}

TEST(Shard, MatchesEnumerationWithTransitionsThatDependOnTheInput) {
  for (const std::size_t labels : {2, 5, 9, 17, 33}) {
    SCOPED_TRACE(labels);
    const CorpusShape shape{.labels = labels,
                            .sequences = 20,
                            .longest = labels < 10 ? 3U : 2U,
                            .valued = labels == 5,
                            .partial = labels != 9,
                            .edges = true};
    ShardCase(shape, FeatureSet::observed, 1).expect_enumeration();
    if (labels < 10) ShardCase(shape, FeatureSet::all, 1).expect_enumeration();
  }
  for (const double spread : {4.0, 40.0, 500.0}) {
    ShardCase({.labels = 4, .partial = true, .edges = true}, FeatureSet::all, spread)
        .expect_enumeration();
  }
}

TEST(Shard, MatchesTheGeneralLatticeOnManyAndLongSequences) {
  ShardCase({.labels = 22, .sequences = 300, .longest = 12}, FeatureSet::observed, 1)
      .expect_general_lattice();
  ShardCase({.labels = 11, .sequences = 100, .longest = 9, .partial = true, .edges = true},
            FeatureSet::observed, 1)
      .expect_general_lattice();
  ShardCase({.labels = 11, .sequences = 5, .longest = 4000, .valued = true}, FeatureSet::observed,
            1)
      .expect_general_lattice();
}

// Such weights need the general lattice, which must find every kind of feature in the batches.
TEST(Shard, MatchesTheGeneralLatticeForExtremeWeightsOnEveryKindOfBatch) {
  for (const FeatureSet features : {FeatureSet::observed, FeatureSet::all}) {
    ShardCase({.labels = 6,
               .sequences = 40,
               .longest = 6,
               .valued = true,
               .partial = true,
               .edges = true},
              features, 500)
        .expect_general_lattice();
  }
  ShardCase({.labels = 5, .sequences = 20, .dense = true}, FeatureSet::observed, 500)
      .expect_general_lattice();
  ShardCase({.labels = 17, .sequences = 3, .longest = 1500}, FeatureSet::observed, 500)
      .expect_general_lattice();
}

TEST(BlockSchedule, GivesEveryThreadATurnAndEveryMoveTimeToAct) {
  for (const std::size_t threads : {2, 3, 7, 16, 100, 1024}) {
    for (const std::size_t batches : {threads, 3 * threads, 50 * threads}) {
      const BlockSchedule schedule(threads, batches);
      EXPECT_GE(schedule.groups * schedule.width, threads);
      EXPECT_LE(schedule.groups, threads);
      EXPECT_GE(schedule.groups * schedule.turns, 2 * schedule.width);
    }
  }
}

TEST(Shard, GradientMatchesFiniteDifferences) {
  for (const std::size_t labels : {3, 8, 9, 17}) {
    ShardCase({.labels = labels, .longest = 6, .valued = true}, FeatureSet::all, 1)
        .expect_finite_differences();
  }
}

}  // namespace
}  // namespace suitei::crf
