#pragma once

#include <vector>

#include "crf/entities/held_out.h"
#include "crf/sources/lexicon.h"

namespace suitei::crf {

/// Null if the template has none.
[[nodiscard]] const Lexicon* lexicon_of(const FeatureTemplate& features);

/// What to add to the weights of a lexicon's names, for each of its types that stands for a type of
/// entity.
///
/// A fit to few examples credits their words rather than the list, and so misses the list's other
/// names. The bonus starts from finding them all, as a search would, and falls as far as the
/// held-out matches show that the model knows better.
[[nodiscard]] std::vector<WeightChange> list_bonuses(const Lexicon& lexicon,
                                                     const CorpusData& prepared,
                                                     const HeldOutFits& fits);

}  // namespace suitei::crf
