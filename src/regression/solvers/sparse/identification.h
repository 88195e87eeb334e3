#pragma once

#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/sparse/mixed_equations.h"

namespace suitei::regression::detail {

/// Throws InputError if no response could tell a group term's variances from the other terms, from
/// each other or from the noise.
void check_identified(const Totals& totals, const BlockDesign& design, const System& system,
                      bool is_noise_known);

}  // namespace suitei::regression::detail
