#pragma once

#include <vector>

#include "crf/tag/prediction_state.h"

namespace suitei::crf {

/// Appends the entities that overlap those found in the part that `state` holds, then those that
/// overlap these, and so on. All count tokens from the start of its sequence.
void add_nested_entities(const Prediction::State& state, std::vector<Entity>& entities);

/// Puts them in the order of Labelling::entities.
void sort_entities(std::vector<Entity>& entities);

}  // namespace suitei::crf
