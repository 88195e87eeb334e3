#pragma once

#include <memory>

#include "regression/inference/review.h"

namespace suitei::regression::detail {

/// Throws InvalidArgument unless these errors can be had from a fit of this kind to `data`.
void check_errors_apply(const FitOptions& options, const Data& data);

/// Looks at a sample of the fit's rows for an uneven spread, and at all of them for robust errors.
[[nodiscard]] std::shared_ptr<const Review> review_rows(const Fitted& fitted, const Data& data,
                                                        const ErrorOptions& errors,
                                                        const RunOptions& run);

}  // namespace suitei::regression::detail
