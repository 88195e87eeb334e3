#pragma once

#include <memory>
#include <span>

#include "regression/data/source.h"

namespace suitei::regression::detail {

using SharedBasis = std::shared_ptr<const Basis>;

/// Binds a formula to the columns of `source`, which `data` opened.
[[nodiscard]] SharedBasis plan_basis(const Data& data, Source& source, const Formula& formula,
                                     const RunOptions& run);

/// For more rows. Throws InputError if many lie far outside a range that was measured on the first
/// ones, and warns if a few do.
[[nodiscard]] std::vector<Warning> check_ranges(const Data& data, Source& source,
                                                const Basis& basis,
                                                std::span<const Interval> input_ranges,
                                                const RunOptions& run);

/// A basis for the rows of both. Throws InvalidArgument if their columns disagree.
[[nodiscard]] SharedBasis merge_plans(const Basis& ours, const Basis& theirs);

}  // namespace suitei::regression::detail
