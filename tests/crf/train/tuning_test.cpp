#include <cmath>
#include <set>

#include "crf/train/tune/search.h"
#include "suitei/crf/tune.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

Penalties lowest_found(const SearchSpace& space, const std::function<double(Penalties)>& cost) {
  std::set<std::pair<double, double>> tried;
  std::optional<Penalties> best;
  search_penalties(space, [&](Penalties penalties) {
    EXPECT_TRUE(tried.emplace(penalties.c1, penalties.c2).second) << "tried twice";
    if (!best || cost(penalties) < cost(*best)) best = penalties;
    return cost(penalties);
  });
  EXPECT_LT(tried.size(), 25);
  return best.value_or(Penalties{});
}

TEST(PenaltySearch, FindsTheBottomOfABowlWhereverItLies) {
  for (const double c2 : {0.0004, 0.05, 0.6, 1.0, 17.0, 2000.0}) {
    const Penalties found = lowest_found(
        {}, [&](Penalties at) { return 1 + at.c1 + std::pow(std::log(at.c2 / c2), 2); });
    EXPECT_EQ(found.c1, 0);
    EXPECT_NEAR(found.c2, c2, 0.17 * c2);
  }
}

TEST(PenaltySearch, FollowsAValleyToASparseModel) {
  const auto cost = [](Penalties at) {
    return 1 + std::abs(at.c1 - 3) + 0.01 * std::pow(std::log(at.c2 / 0.01), 2);
  };
  for (const bool tries_weaker : {true, false}) {
    EXPECT_EQ(lowest_found({{}, {}, tries_weaker}, cost), (Penalties{3, 0.01}));
  }
  EXPECT_EQ(lowest_found({{}, {0.5, 2}}, cost), (Penalties{3, 0.5}));
}

TEST(PenaltySearch, EndsOnACostThatIsFlatOrAlwaysFalls) {
  EXPECT_EQ(lowest_found({}, [](Penalties) { return 0; }), (Penalties{0, 1}));
  EXPECT_EQ(lowest_found({{0}, {}}, [](Penalties at) { return at.c2; }).c2, 1e-5);
}

TEST(Tune, CancellingKeepsTheBestTrialSoFar) {
  Corpus corpus;
  // Copies of a sequence share a fold, so the second column tells these apart.
  for (int i = 0; i < 20; ++i) {
    corpus.add(Sequence()
                   .add_token()
                   .add_column(std::to_string(i % 10))
                   .add_column(std::to_string(i))
                   .add_label(i % 2 == 0 ? "A" : "B"));
  }
  for (const int wanted : {0, 2}) {
    int finished = 0;
    TuneOptions options;
    options.on_trial = [&](const Trial&) { ++finished; };
    options.train.on_progress = [&](const Progress& progress) {
      EXPECT_EQ(progress.stage, "tune");
      return finished < wanted;
    };
    const TuneResult result = tune(corpus, options);
    EXPECT_EQ(result.fit.stop_reason, StopReason::cancelled);
    EXPECT_EQ(result.trials.size(), std::max(wanted, 1));
    EXPECT_EQ(result.best.c2, wanted == 0 ? 1 : 0.3);
    EXPECT_EQ(result.fit.model.weights().empty(), wanted == 0);
  }
}

}  // namespace
}  // namespace suitei::crf
