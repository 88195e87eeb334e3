#pragma once

#include "suitei/crf/train.h"

namespace suitei::crf {

/// Checks the options, and gives them in one form: `ml` exactly if there is no penalty, a value for
/// c2, and a thread count. Throws InvalidArgument, or IoError for an unwritable checkpoint.
[[nodiscard]] TrainOptions resolve_options(TrainOptions options);

}  // namespace suitei::crf
