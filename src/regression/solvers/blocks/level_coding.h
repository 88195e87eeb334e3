#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "regression/bases/layout.h"

namespace suitei::regression::detail {

/// A column as a sum of multiples of a selection's terms.
using TermSum = std::map<std::size_t, double>;

/// Writes every column of a layout in the selected terms: a reference level is the rest of its term
/// less the other levels. A prior can then treat all levels alike, while coefficients still compare
/// with the reference. Nothing if the selected terms do not span them all, as in `x:z + x:g`.
[[nodiscard]] std::optional<std::vector<TermSum>> express_columns(const Layout& layout,
                                                                  const Selection& selection);

}  // namespace suitei::regression::detail
