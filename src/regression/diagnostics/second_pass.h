#pragma once

#include <memory>

#include "regression/inference/review.h"

namespace suitei::regression::detail {

/// Throws InvalidArgument unless these errors can be had from a fit of this kind.
void check_errors_apply(const FitOptions& options, bool has_second_pass);

/// What the fit's own sample of its rows shows.
[[nodiscard]] std::shared_ptr<const Review> review_sample(const Fitted& fitted,
                                                          const RunOptions& run);

/// Adds to that what takes a second pass over all the rows, if anything does.
[[nodiscard]] std::shared_ptr<const Review> review_rows(const Fitted& fitted, Review review,
                                                        const Data& data,
                                                        const ErrorOptions& errors,
                                                        const RunOptions& run);

}  // namespace suitei::regression::detail
