#pragma once

#include <cstddef>
#include <span>

#include "base/team.h"

/// An L-BFGS iteration reads its history twice: once to step, and once to take every inner product
/// that the next step needs. Each pass works through cache-sized blocks of variables.
namespace suitei::optimize {

inline constexpr std::size_t lbfgs_block = 1024;

/// Every array is padded to whole blocks.
template <class Real>
struct LbfgsArrays {
  const Real* scale;
  /// Null without an l1 penalty.
  const Real* l1;
  const Real* l2;
  Real* x;
  Real* gradient;
  Real* trial_x;
  Real* trial_gradient;
  /// [block][memory][variable]. Memory i holds row 2i, s / scale, and row 2i + 1, y * scale, each
  /// in half of a Real's bits. They only shape the direction, so the minimum is as exact as ever.
  Real* history;
  std::size_t memories;
};

struct StepSums {
  double penalty = 0;
  /// gradient . (trial_x - x)
  double descent = 0;
};

/// trial_x = x + scale * (gradient_factor * scale * gradient + sum_r row_factors[r] * row r),
/// kept in x's orthant under an l1 penalty.
template <class Real>
StepSums take_step(const LbfgsArrays<Real>& arrays, Range blocks, double gradient_factor,
                   std::span<const double> row_factors);

struct UpdateSums {
  double gradient_square = 0;
  double gap_bound = 0;
};

/// Adds the l2 term to trial_gradient and stores the step in `memory`. Then adds each row's inner
/// products with the new y and with the scaled gradient to `with_y` and `with_gradient`.
template <class Real>
UpdateSums record_step(const LbfgsArrays<Real>& arrays, Range blocks, std::size_t memory,
                       std::span<double> with_y, std::span<double> with_gradient);

}  // namespace suitei::optimize
