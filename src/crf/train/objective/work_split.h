#pragma once

#include <cstddef>
#include <vector>

#include "base/team.h"
#include "crf/train/objective/batches.h"

namespace suitei::crf {

/// One thread's sequences.
struct Share {
  /// For the batched kernel. Equal sequences appear once, with their weights summed.
  std::vector<WeightedSequence> batched;
  /// Those that need the general lattice.
  std::vector<std::size_t> general;
};

/// Gives each member of the team a run of neighbouring sequences with about equal work.
[[nodiscard]] std::vector<Share> split_work(const EncodedTokens& corpus, const FeatureRows& rows,
                                            Team& team);

}  // namespace suitei::crf
