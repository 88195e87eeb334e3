#pragma once

#include "crf/scores/potentials.h"
#include "suitei/crf/tagger.h"

namespace suitei::crf {

/// What the options forbid, and what would make a path of states stand for no path of labels.
/// Throws InvalidArgument for a label that the model lacks, or a scheme that it does not follow.
[[nodiscard]] Bans bans_of(const Model& model, const TaggerOptions& options);
[[nodiscard]] Bans bans_of(const std::vector<std::string>& labels, Scheme scheme);

}  // namespace suitei::crf
