#pragma once

#include "crf/scores/potentials.h"

namespace suitei::crf {

/// The inner loops between features and a token's row of scores, for one instruction set.
struct StateKernels {
  /// Adds a token's state features to a row of all the labels. It ignores any draw in the weights.
  void (*add_state_scores)(const Potentials& potentials, const Observations& input,
                           std::size_t token, double* scores);
  /// The reverse: adds to each state feature of a token its value times its label's `amounts`.
  void (*add_state_counts)(const Potentials& potentials, const Observations& input,
                           std::size_t token, const double* amounts, double* gradient);
  /// scores += rows * weights, where `weights` has a padded row for each column of `rows`, which
  /// are floats. Both `weights` and `scores` must be aligned.
  void (*add_dense_scores)(const DenseRows& rows, const double* weights, std::size_t stride,
                           std::span<double> scores);
  /// sums += factor * codes, with no padding.
  void (*add_codes)(double factor, const std::int8_t* codes, std::size_t count, double* sums);
};

[[nodiscard]] const StateKernels& state_kernels();

}  // namespace suitei::crf
