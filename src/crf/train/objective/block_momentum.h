#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "base/team.h"
#include "crf/train/objective/batches.h"

/// Lets many threads make one pass of stochastic descent, by blockwise model-update filtering (Chen
/// and Huo 2016). The pass is cut into blocks. In each, the threads descend from one point on their
/// own sequences, and then their moves are merged. Nothing depends on timing.
///
/// docs/internals/mathematics-crf.md has the formulae, under "SGD on many threads".
namespace suitei::crf {

/// Which threads descend in which block. With few batches, the threads form groups that take turns.
struct BlockSchedule {
  BlockSchedule(std::size_t threads, std::size_t batches);

  /// Thread t is in group t % groups, and block b is that of group b % groups.
  std::size_t groups;
  /// The most threads in a group.
  std::size_t width;
  /// How many blocks each group has.
  std::size_t turns;
};

/// For each of a thread's turns, its batches in a random order. The turns are about equally long.
[[nodiscard]] std::vector<std::vector<std::uint32_t>> deal_batches(const Batches& batches,
                                                                   std::size_t turns,
                                                                   std::uint64_t seed);

/// The variables that are merged after each block. The rest are so rare that the threads' moves can
/// be added up after the pass.
struct SharedVariables {
  SharedVariables() = default;
  /// The first `dense` rows are the dense ones.
  SharedVariables(const FeatureSpace& space, std::size_t dense);

  /// Ascending.
  AlignedVector<std::uint32_t> variables;
  /// How often each one's feature occurs with its own label.
  AlignedVector<float> counts;
};

/// The shared variables during one pass. Every array is in their order.
class BlockMomentum {
 public:
  /// `pass` counts from 0.
  BlockMomentum(const SharedVariables& shared, std::span<const float> x, int pass);

  /// Where the threads start the next block.
  [[nodiscard]] std::span<const float> start() const { return start_; }
  /// The result so far.
  [[nodiscard]] std::span<const float> point() const { return point_; }

  /// Takes in the moves that a group made from start(), for a range of the variables.
  void merge(std::span<const std::span<const float>> moves, const BlockSchedule& schedule,
             Range range);

 private:
  float most_momentum_;
  std::span<const float> counts_;
  AlignedVector<float> point_, velocity_, start_;
};

}  // namespace suitei::crf
