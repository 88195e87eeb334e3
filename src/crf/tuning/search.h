#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "crf/tuning/fold.h"

namespace suitei::crf {

/// Lower is better: what is being tuned for, and then the log loss to break ties.
using Cost = std::pair<double, double>;

struct SearchSpace {
  /// The values to try. One that is empty is searched for.
  std::vector<double> c1;
  std::vector<double> c2;
  /// Whether the cost is smooth in the penalties, as log loss is and counts of errors are not.
  bool is_smooth = true;
};

/// Calls `cost` once for each pair of penalties that is worth trying, each near an earlier one,
/// until it has found the lowest or `cost` returns nothing.
void search_penalties(SearchSpace space, const std::function<std::optional<Cost>(Penalties)>& cost);

}  // namespace suitei::crf
