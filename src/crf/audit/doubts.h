#pragma once

#include <span>

#include "suitei/crf/audit.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// Labels each fold with a model of the others, and lists where it disagrees. `corpus` holds
/// `sequences`, encoded.
[[nodiscard]] Audit find_doubts(std::span<const Sequence> sequences, const Corpus& corpus,
                                TrainOptions fitting, const AuditOptions& options);

}  // namespace suitei::crf
