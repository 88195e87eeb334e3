#pragma once

#include <vector>

#include "regression/solvers/blocks/block_design.h"

namespace suitei::regression::detail {

/// Flat columns that let the dense curves control for what they share with the plain terms.
///
/// Shrinking a curve in x leaves part of it in the residuals, and a term t that is related to x
/// takes that part for its own effect: regularisation-induced confounding (Hahn, Carvalho, Puelz
/// and He, 2018). So t is smoothed on the curves' columns, and the result becomes a column that is
/// not shrunk. Then t's coefficient rests on what the curves cannot explain of t, as in Robinson's
/// (1988) partially linear model. The response plays no part in the choice.
[[nodiscard]] std::vector<Combination> curve_trends(const Totals& totals,
                                                    const NormalEquations& problem,
                                                    const Selection& selection,
                                                    const BlockDesign& design);

}  // namespace suitei::regression::detail
