#pragma once

#include <span>

namespace suitei::optimize {

/// How well a Markov chain explored one quantity (Gelman et al. 2013, sections 11.4 and 11.5).
struct Mixing {
  /// Compares the chain's two halves: near 1 if they agree.
  double r_hat = 1;
  /// The number of independent draws that would give as precise a mean.
  double effective_size = 0;
};

/// A trace too short to tell has an `r_hat` of 1 and the effective size 1.
[[nodiscard]] Mixing measure_mixing(std::span<const double> trace);

}  // namespace suitei::optimize
