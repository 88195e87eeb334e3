#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "lattice/exact/lattice.h"

namespace suitei::lattice {

using Path = std::vector<std::size_t>;

/// The `count` best paths in order, after Lattice::viterbi(). Time is count * tokens * labels.
[[nodiscard]] std::vector<Path> best_paths(Lattice& lattice, std::size_t count);

// These follow Lattice::forward().

[[nodiscard]] Path sample_path(Lattice& lattice, Random& random);

/// That the tokens from `begin` on have `labels`, of which there is at least one.
[[nodiscard]] double labels_probability(Lattice& lattice, std::size_t begin,
                                        std::span<const std::size_t> labels);

}  // namespace suitei::lattice
