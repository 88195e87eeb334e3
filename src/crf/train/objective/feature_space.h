#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "crf/model/feature_rows.h"
#include "crf/train/objective/census.h"
#include "optimize/lbfgs.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// The features to train, with a row, possibly empty, for each attribute of the vocabulary.
struct SelectedFeatures {
  std::uint32_t labels = 0;
  AlignedVector<std::uint32_t> starts;
  AlignedVector<std::uint32_t> cells;
  /// How often each feature occurs with its own labels. For a column of the dense rows, whose
  /// values keep their size, that times their mean square.
  AlignedVector<float> counts;
  /// How many `min_value_sum` dropped for a negative sum.
  std::size_t dropped_as_negative = 0;

  [[nodiscard]] FeatureRows rows() const { return {labels, starts, cells}; }
};

/// The variables that the optimiser sees in place of the features' weights.
///
/// Attributes that always occur together, as the rare ones of a token do, have equal weights at the
/// optimum, so k such twins share variables and only the first of them is scored. Values are
/// divided by the attribute's `unit`, a power of two, to bring them near 1. So a variable is
/// x = k * unit * w, and its features' penalty is c1 |x| / unit + c2 x^2 / (k unit^2).
struct FeatureSpace {
  SelectedFeatures features;

  // By row.
  /// The variable of the row's first cell.
  AlignedVector<std::uint32_t> first_variable;
  /// The first row among its twins.
  AlignedVector<std::uint32_t> leader;
  /// k, for a leader.
  AlignedVector<std::uint32_t> twins;
  /// Empty if all are 1.
  AlignedVector<double> units;

  std::size_t variables = 0;
  CorpusSize corpus_size;
  /// Whether some attribute is seen with one label only, so that its weight has no ML estimate.
  bool has_perfect_predictor = false;

  [[nodiscard]] FeatureRows rows() const { return features.rows(); }
  [[nodiscard]] double unit(std::size_t row) const { return units.empty() ? 1 : units[row]; }
  /// x / w.
  [[nodiscard]] double gain(std::size_t row) const { return twins[leader[row]] * unit(row); }

  /// Calls `visit(row, feature, variable)` for the features of `row_range`.
  template <class Visit>
  void for_each_feature(Range row_range, Visit visit) const {
    for (std::size_t row = row_range.begin; row < row_range.end; ++row) {
      std::size_t variable = first_variable[row];
      for (auto [k, end] = rows().row(row); k < end; ++k) visit(row, k, variable++);
    }
  }
  [[nodiscard]] Range all_rows() const { return {0, leader.size()}; }

  template <class Real>
  [[nodiscard]] std::vector<double> to_weights(std::span<const Real> x) const {
    std::vector<double> weights(features.cells.size());
    for_each_feature(all_rows(), [&](std::size_t row, std::size_t k, std::size_t variable) {
      weights[k] = x[variable] / gain(row);
    });
    return weights;
  }

  /// The variables that give the same scores as `weights`.
  [[nodiscard]] std::vector<double> to_variables(std::span<const double> weights) const;
};

/// Applies the options' feature set and cut-offs. Before allocating, throws MemoryError, naming
/// the template line with the most features, if training them could not fit.
[[nodiscard]] FeatureSpace make_feature_space(const Vocabulary& vocabulary, const Census& census,
                                              const TrainOptions& options);

/// Each variable's share of the penalty, and its scale for the optimiser:
/// sqrt(k) (1 + k n)^-exponent, for k twins that are each seen n times.
[[nodiscard]] optimize::Coordinates make_coordinates(const FeatureSpace& space, double c1,
                                                     double c2, float exponent = 0.15F);

/// c1 sum |w| + c2 sum w^2.
[[nodiscard]] double penalty(std::span<const double> weights, double c1, double c2);

}  // namespace suitei::crf
