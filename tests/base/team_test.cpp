#include "base/team.h"

#include <string>

#include "support/files.h"

namespace suitei {
namespace {

TEST(Team, DoesEachItemOnceInEveryRound) {
  Team team(4);
  std::vector<int> visits(100);
  for (int round = 0; round < 20; ++round) {
    team.for_each(visits.size(), [&](std::size_t item, int /*member*/) { ++visits[item]; });
  }
  EXPECT_THAT(visits, testing::Each(20));
}

TEST(Team, RethrowsTheFirstItemsErrorAndWorksOn) {
  Team team(3);
  const auto fail_from_seven = [](std::size_t item, int /*member*/) {
    if (item >= 7) throw Error(std::to_string(item));
  };
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(test::error_from([&] { team.for_each(50, fail_from_seven); }), "7");
  }
}

TEST(SplitRange, CoversEverythingAtWholeGrains) {
  std::size_t next = 0;
  for (int part = 0; part < 5; ++part) {
    const Range range = split_range(21, 5, part, 8);
    EXPECT_EQ(range.begin, next);
    EXPECT_TRUE(range.end % 8 == 0 || range.end == 21);
    next = range.end;
  }
  EXPECT_EQ(next, 21);
}

}  // namespace
}  // namespace suitei
