#pragma once

#include <cstdint>

#include "base/memory.h"
#include "crf/model/feature_rows.h"
#include "crf/train/objective/census.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// The features to train, with a row, possibly empty, for each attribute of the vocabulary.
struct SelectedFeatures {
  std::uint32_t labels = 0;
  AlignedVector<std::uint32_t> starts;
  AlignedVector<std::uint32_t> cells;
  /// How often each feature occurs with its own labels.
  AlignedVector<float> counts;
  /// How many `min_value_sum` dropped for a negative sum.
  std::size_t dropped_as_negative = 0;

  [[nodiscard]] FeatureRows rows() const { return {labels, starts, cells}; }
};

/// Applies the options' feature set and cut-offs. Before allocating, throws MemoryError, naming
/// the template line with the most features, if training them could not fit.
[[nodiscard]] SelectedFeatures select_features(const Vocabulary& vocabulary, const Census& census,
                                               const TrainOptions& options);

}  // namespace suitei::crf
