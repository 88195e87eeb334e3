#pragma once

#include "regression/data/plan.h"
#include "regression/fit/fitted.h"

namespace suitei::regression::detail {

/// `basis` with about twice the knots for each `s(x)` that has too few, or null if none has.
/// `fitted` has that basis, and `data` is some or all of its rows.
[[nodiscard]] SharedBasis with_more_knots(const Basis& basis, const Fitted& fitted,
                                          const Data& data, const RunOptions& run);

}  // namespace suitei::regression::detail
