#pragma once

#include <vector>

#include "regression/data/expander.h"
#include "regression/families/likelihood.h"

namespace suitei::regression::detail {

/// The response and the precision of each row of a slice, for a family that is not gaussian. y is
/// NaN if an input is missing. Throws InputError, with the line, for a y that the family cannot
/// have. If `are_whole`, that includes a count with a fraction, unless the rows have weights.
[[nodiscard]] std::vector<Outcome> read_outcomes(const Basis& basis, const Chunk& chunk,
                                                 const Expander& rows, bool are_whole = false);

}  // namespace suitei::regression::detail
