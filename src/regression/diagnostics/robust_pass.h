#pragma once

#include "regression/inference/review.h"

namespace suitei::regression::detail {

/// Reads all the rows of the fit again, for the robust errors that the review's options ask for.
void add_robust_errors(const Fitted& fitted, const Data& data, const RunOptions& run,
                       Review& review);

}  // namespace suitei::regression::detail
