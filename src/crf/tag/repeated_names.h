#pragma once

#include "suitei/crf/tagger.h"

namespace suitei::crf {

/// The fact that holds how much is added to the log odds of a name that was found elsewhere.
inline constexpr const char* repeat_bonus_key = "repeated_name_bonus";

/// Labels the other places of each name that was found with confidence, where they have no entity
/// and the bonus makes one likely; and gives a name its usual type where that is in doubt. The
/// entities go to the end of the list. `scratch` is overwritten.
void label_repeated_names(const Document& document, const Details& details, Prediction& scratch,
                          DocumentPrediction& found);

}  // namespace suitei::crf
