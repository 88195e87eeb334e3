#pragma once

#include <span>
#include <vector>

#include "crf/corpus/corpus_data.h"
#include "crf/model/feature_rows.h"
#include "crf/model/model_data.h"

/// Between a model and the weights of a vocabulary's features.
namespace suitei::crf {

/// A model that borrows its arrays, for use while they live.
[[nodiscard]] Model view_as_model(const Vocabulary& vocabulary, const FeatureRows& rows,
                                  std::span<const double> weights);

/// The arrays of a model that owns them, to be sealed. Features whose weight is 0 are left out, as
/// are attributes with no other.
[[nodiscard]] ModelData copy_as_model(const Vocabulary& vocabulary, const FeatureRows& rows,
                                      std::span<const double> weights);

/// `model`'s weight for each feature, matched by name; 0 where it has none.
[[nodiscard]] std::vector<double> weights_from(const Model& model, const Vocabulary& vocabulary,
                                               const FeatureRows& rows);

}  // namespace suitei::crf
