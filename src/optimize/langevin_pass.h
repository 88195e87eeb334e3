#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/team.h"

/// Everything that the sampler does between two gradients, in one pass over the variables.
namespace suitei::optimize {

inline constexpr std::size_t langevin_block = 256;

/// Every array is padded to whole blocks. Momenta are in units of `scale`, so they are N(0, 1).
struct LangevinArrays {
  /// 1 / sqrt(mass); 0 in the padding.
  const float* scale;
  /// Of the Gaussian prior.
  const float* precision;
  /// The share of the momentum that friction leaves after a step.
  const float* persistence;
  /// Of the objective at `x`, without the prior.
  const float* gradient;
  float* x;
  float* momentum;
  /// The last change of `x`.
  float* move;
  /// Null, or sums of samples of the objective's second derivatives.
  float* curvature_sum;
  /// Null, or sums of x - origin.
  float* offset_sum;
  const float* origin;
};

/// The gradient's products with the move that led to `x`, and with the one that leaves it.
struct MoveSlopes {
  double arriving = 0;
  double leaving = 0;
};

/// One BAOAB step (Leimkuhler and Matthews 2013) whose first half kick is joined to the last of
/// the step before. The noise depends only on `key` and each variable's position.
MoveSlopes langevin_step(const LangevinArrays& arrays, Range blocks, float step, std::uint64_t key);

inline constexpr std::size_t normal_group = 32;

/// Standard normal numbers that depend only on `key`. The size is a multiple of `normal_group`.
void fill_normal(std::uint64_t key, std::span<float> numbers);

}  // namespace suitei::optimize
