#include <gtest/gtest.h>

#include <numeric>

#include "base/random.h"
#include "lattice/exact/lattice.h"
#include "lattice/quick/viterbi.h"
#include "support/simd.h"

namespace suitei::lattice {
namespace {

/// Whether the floats gave a path. If they do, it must be that of the Lattice, which is tested
/// against enumeration.
bool agrees(std::size_t labels, std::size_t tokens, bool has_bans, Random& random,
            const std::function<double()>& draw) {
  Bans bans;
  for (std::uint32_t cell = 0; has_bans && cell < labels * labels; ++cell) {
    if (random.below(3) == 0) bans.transitions.push_back(cell);
    if (cell < labels && random.below(3) == 0)
      (cell % 2 == 0 ? bans.first_labels : bans.last_labels).push_back(cell);
  }
  Transitions transitions(labels, &bans);
  std::vector<std::uint32_t> cells(labels * labels);
  std::iota(cells.begin(), cells.end(), 0);
  transitions.set(cells, 0, [&](std::size_t) { return std::clamp(draw(), -50.0, 50.0); });
  const QuickViterbi quick(transitions, std::vector<double>(labels));

  AlignedVector<float> scores(tokens * quick.stride());
  Lattice lattice;
  lattice.load(
      transitions, nullptr, tokens, [](std::size_t) { return Labels(); },
      [&](std::size_t t, double* row) {
        for (std::size_t y = 0; y < labels; ++y) {
          const double score = 3 * draw();
          row[y] += score;
          scores[t * quick.stride() + y] = static_cast<float>(score);
        }
      });
  std::vector<std::size_t> expected;
  const bool has_path = lattice.viterbi(expected);
  std::vector<std::size_t> path(tokens);
  QuickViterbi::Scratch scratch;
  if (!quick.find(scores.data(), path, scratch)) return false;
  EXPECT_TRUE(has_path);
  EXPECT_EQ(path, expected) << labels << " labels, " << tokens << " tokens";
  return true;
}

TEST(QuickViterbi, FindsTheLatticesPathOrGivesUp) {
  test::for_each_simd_target([] {
    Random random(1);
    int found = 0;
    int tried = 0;
    // The counts straddle vector widths, and the change to pruning.
    for (const std::size_t labels : {1, 2, 5, 8, 13, 16, 17, 22, 33, 48, 65, 130}) {
      for (const std::size_t tokens : {1, 2, 8, 19}) {
        const bool has_bans = tokens % 2 == 0;
        found += agrees(labels, tokens, has_bans, random, [&] { return random.normal(); }) ? 1 : 0;
        ++tried;
        if (labels > 33) continue;
        // Many paths tie in the first, but for digits that floats lack. The second is too large.
        agrees(labels, tokens, has_bans, random,
               [&] { return std::round(random.normal()) + 1e-9 * random.normal(); });
        agrees(labels, tokens, !has_bans, random, [&] { return 1e6 + random.normal(); });
      }
    }
    EXPECT_GT(found, 0.8 * tried);
  });
}

}  // namespace
}  // namespace suitei::lattice
