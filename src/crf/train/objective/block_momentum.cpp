#include "crf/train/objective/block_momentum.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/random.h"

namespace suitei::crf {

// A move takes about `width` blocks to have its whole effect, so a pass needs a few times that many
// blocks; and each thread needs a batch or two in each of its own. So the width is at most about
// the root of the number of batches.
BlockSchedule::BlockSchedule(std::size_t threads, std::size_t batches) {
  const auto ceiling = [](std::size_t a, std::size_t b) { return (a + b - 1) / b; };
  const auto widest = static_cast<std::size_t>(std::sqrt(static_cast<double>(batches) / 3));
  groups = ceiling(threads, std::max<std::size_t>(widest, 2));
  width = ceiling(threads, groups);
  const std::size_t blocks = std::clamp(batches / (2 * width), 2 * width, 4 * width);
  turns = threads == 1 ? 1 : ceiling(blocks, groups);
}

std::vector<std::vector<std::uint32_t>> deal_batches(const Batches& batches, std::size_t turns,
                                                     std::uint64_t seed) {
  std::vector<std::uint32_t> by_size(batches.batches.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater{},
                           [&](std::uint32_t b) { return batches.batches[b].slots.size(); });
  // Dealing back and forth gives the turn with the largest batch the smallest of the next round.
  std::vector<std::vector<std::uint32_t>> dealt(turns);
  for (std::size_t rank = 0; rank < by_size.size(); ++rank) {
    const std::size_t turn = rank % turns;
    dealt[rank / turns % 2 == 0 ? turn : turns - 1 - turn].push_back(by_size[rank]);
  }
  Random random(seed);
  random.shuffle(std::span(dealt));
  for (std::vector<std::uint32_t>& turn : dealt) random.shuffle(std::span(turn));
  return dealt;
}

// The loss's curvature in a weight is at most about the feature's count, and the rates are such
// that a few tokens cannot make a step overshoot. Dense rows act together, so they count as
// frequent.
SharedVariables::SharedVariables(const FeatureSpace& space, std::size_t dense) {
  constexpr float least_count = 10;
  constexpr float frequent = 1e9;
  space.for_each_feature(space.all_rows(), [&](std::size_t row, std::size_t k, std::size_t j) {
    const float count = row < dense ? frequent : std::min(space.features.counts[k], frequent);
    if (space.leader[row] != row || count < least_count) return;
    variables.push_back(j);
    counts.push_back(count);
  });
}

// Far from the minimum the gradients are large, and full momentum would carry the weights well past
// it.
BlockMomentum::BlockMomentum(const SharedVariables& shared, std::span<const float> x, int pass)
    : most_momentum_(1 - std::ldexp(0.5F, -pass)),
      counts_(shared.counts),
      point_(counts_.size()),
      velocity_(counts_.size()) {
  std::ranges::transform(shared.variables, point_.begin(), [&](std::uint32_t j) { return x[j]; });
  start_ = point_;
}

// Where the curvature is high, each of G threads makes the whole correction, so only the mean of
// their moves is stable. Where it is low, each makes a part, and the sum is needed. Nesterov's
// momentum gives both: a share m of the sum acts at once, and the rest follows over later blocks,
// whose threads undo whatever of it is too much.
//
//   v = beta v + m (the sum of the moves),  point += v,  start = point + beta v
//
// m = (1 + a / G) / (1 + a) for a feature that is seen a times in a block, and beta = 1 - m.
void BlockMomentum::merge(std::span<const std::span<const float>> moves,
                          const BlockSchedule& schedule, Range range) {
  const float per_thread = 1 / static_cast<float>(schedule.width);
  const float per_block = 1 / static_cast<float>(schedule.groups * schedule.turns);
  const float most_momentum = most_momentum_;
  // Until the last loop, this holds the sum.
  float* const start = start_.data();
  std::fill(start + range.begin, start + range.end, 0);
  for (const std::span<const float> move : moves) {
    for (std::size_t s = range.begin; s < range.end; ++s) start[s] += move[s];
  }
  for (std::size_t s = range.begin; s < range.end; ++s) {
    const float seen = per_block * counts_[s];
    const float share = (1 + seen * per_thread) / (1 + seen);
    const float momentum = std::min(1 - share, most_momentum);
    velocity_[s] = momentum * velocity_[s] + share * start[s];
    point_[s] += velocity_[s];
    start[s] = point_[s] + momentum * velocity_[s];
  }
}

}  // namespace suitei::crf
