#pragma once

#include "crf/entities/held_out.h"

namespace suitei::crf {

/// What to add to the score of every entity for the best F1 on the held-out sequences, from -2 to
/// 2. The models' labels must have hidden states for the ends of entities.
[[nodiscard]] double best_offset_change(const HeldOutFits& fits);

}  // namespace suitei::crf
