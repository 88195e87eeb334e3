#pragma once

#include "linalg/matrix.h"
#include "stats/distributions.h"

/// Regression is written in the words of these two modules.
namespace suitei::regression::detail {
using namespace linalg;
using namespace stats;
}  // namespace suitei::regression::detail
