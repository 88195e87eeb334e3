#include "lattice/quick/viterbi.h"

#include <algorithm>

namespace suitei::lattice {

QuickViterbi::QuickViterbi(const Transitions& transitions, std::span<const double> bias)
    : labels(transitions.labels()),
      from(labels * stride(), static_cast<float>(impossible)),
      into(from),
      first(stride(), static_cast<float>(impossible)),
      last(first),
      floors(first),
      ceilings(first) {
  for (std::size_t i = 0; i < labels; ++i) {
    const std::span row(&from[i * stride()], labels);
    for (std::size_t j = 0; j < labels; ++j) {
      row[j] = static_cast<float>(transitions.scores()[i * labels + j] + bias[j]);
      into[j * stride() + i] = row[j];
    }
    floors[i] = std::ranges::min(row);
    ceilings[i] = std::ranges::max(row);
    first[i] = static_cast<float>(bias[i]);
    last[i] = 0;
  }
  if (const Bans* bans = transitions.bans()) {
    for (const std::uint32_t label : bans->first_labels) first[label] = impossible;
    for (const std::uint32_t label : bans->last_labels) last[label] = impossible;
  }
}

}  // namespace suitei::lattice
