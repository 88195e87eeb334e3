#pragma once

#include "crf/train/objective/census.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// `options`, with c2 chosen for the data if it is `automatic` and the features are built in.
[[nodiscard]] TrainOptions with_default_prior(TrainOptions options, const Vocabulary& vocabulary,
                                              const Census& census);

/// Where the prior was so chosen for rare entities, raises the score of every entity.
void offset_rare_entities(TrainResult& result, const TrainOptions& given);

}  // namespace suitei::crf
