#pragma once

#include <vector>

#include "regression/fit/fitted.h"

namespace suitei::regression::detail {

/// Warnings about group terms under which the coefficients' intervals are not to be trusted.
[[nodiscard]] std::vector<Warning> check_groups(const Fitted& fitted);

}  // namespace suitei::regression::detail
