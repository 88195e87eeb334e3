#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "lattice/exact/transitions.h"

namespace suitei::lattice {

/// The size of a row of `count` numbers that fills whole cache lines.
template <class Real>
[[nodiscard]] constexpr std::size_t in_lines(std::size_t count) {
  return round_up(count, 64 / sizeof(Real));
}

/// Viterbi in float32, for plain transitions. It gives up on a near tie, where its rounding could
/// change the path; so a path that it does give is the Lattice's. Threads may share it.
class QuickViterbi {
 public:
  /// Paths whose scores are closer than this are a near tie. Messages are mostly below 100, where a
  /// float is rounded by 4e-6, and those errors add up for as long as two paths stay apart.
  [[nodiscard]] static constexpr float margin(std::size_t tokens) {
    return 1e-3F + 2e-5F * static_cast<float>(tokens);
  }
  /// A longer sequence would nearly always have a near tie.
  static constexpr std::size_t most_tokens = 1024;

  /// One thread's memory.
  struct Scratch {
    AlignedVector<float> messages;
    std::vector<std::uint32_t> live;
  };

  [[nodiscard]] static bool takes(const Transitions& transitions) {
    constexpr std::size_t most_labels = 256;
    return transitions.labels() <= most_labels && transitions.largest_score() <= moderate_score;
  }

  /// `bias`, by label, is added to the scores of every token.
  QuickViterbi(const Transitions& transitions, std::span<const double> bias);

  [[nodiscard]] std::size_t stride() const { return in_lines<float>(labels); }

  /// `scores` has an aligned row of stride() numbers for each token of `path`, of which there must
  /// be one at least. Returns false for a near tie, for no path, and for very large scores.
  [[nodiscard]] bool find(const float* scores, std::span<std::size_t> path, Scratch& scratch) const;

  // All rows are padded with `impossible`.
  std::size_t labels;
  /// A row of transitions from each label, and a row of those into each label.
  AlignedVector<float> from;
  AlignedVector<float> into;
  /// What starting and ending with each label add.
  AlignedVector<float> first;
  AlignedVector<float> last;
  /// Bounds on each row of `from`.
  AlignedVector<float> floors;
  AlignedVector<float> ceilings;
};

}  // namespace suitei::lattice
