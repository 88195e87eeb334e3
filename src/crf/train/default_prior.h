#pragma once

#include "crf/train/objective/census.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// `options`, with c2 chosen for the data if it is unset and the features are built in.
[[nodiscard]] TrainOptions with_default_prior(TrainOptions options, const Vocabulary& vocabulary,
                                              const Census& census);

/// Raises the score of every entity, if the prior that was so chosen is weak, as it is for rare
/// entities. `options` are those of the fit.
void offset_rare_entities(TrainResult& result, const TrainOptions& options);

}  // namespace suitei::crf
