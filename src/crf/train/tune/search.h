#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "crf/train/tune/fold.h"

namespace suitei::crf {

struct SearchSpace {
  /// The values to try. One that is empty is searched for.
  std::vector<double> c1;
  std::vector<double> c2;
  /// Whether to end with some weaker penalties than the best, which counts of errors often prefer.
  bool tries_weaker = false;
};

/// Calls `cost`, which should be smooth, once for each pair of penalties that is worth trying, each
/// near an earlier one, until it has found the lowest or `cost` returns nothing.
void search_penalties(SearchSpace space,
                      const std::function<std::optional<double>(Penalties)>& cost);

}  // namespace suitei::crf
