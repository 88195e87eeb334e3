#pragma once

#include "crf/train/objective/batches.h"

namespace suitei::crf {

/// The sequences that the batches were made of, for the general lattice. They come in another
/// order, equal ones are joined, and of twins only the leader occurs.
[[nodiscard]] EncodedTokens unbatch(const Batches& batches, const FeatureSpace& space);

}  // namespace suitei::crf
