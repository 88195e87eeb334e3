#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "regression/statistics/totals.h"

namespace suitei::regression::detail {

/// A column as a sum of multiples of a selection's terms.
using TermSum = std::map<std::size_t, double>;

/// How the terms with categories are solved for: as dense treatment contrasts, or as sparse
/// columns, one for every level. A prior can then treat all levels alike, while coefficients still
/// compare with the reference.
struct LevelCoding {
  /// The levels stay dense if effects are absorbed, or if the selected terms do not span every
  /// level's column, as in `x:z + x:g`.
  LevelCoding(const Totals& totals, const Selection& selection, bool wants_sparse);

  [[nodiscard]] bool is_sparse() const { return !columns.empty(); }

  /// The terms that are dense columns. In `0 + g`, sparse levels get an intercept beside them, so
  /// that they shrink to their mean and not to zero.
  Selection dense;
  /// If sparse, every column of the layout: a reference level is the rest of its term less the
  /// other levels.
  std::vector<TermSum> columns;
  /// The dense intercept's column, if there is one.
  TermSum constant;
};

}  // namespace suitei::regression::detail
