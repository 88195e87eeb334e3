#include "optimize/lbfgs_passes.h"

#include <array>
#include <limits>
#include <type_traits>

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimize/lbfgs_passes_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace suitei::optimize::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
struct Passes {
  using Tag = hn::ScalableTag<Real>;
  using Vec = hn::Vec<Tag>;
  static constexpr Tag d{};
  static constexpr std::size_t lanes = hn::MaxLanes(d);
  using Block = std::array<Real, lbfgs_block>;

  static HWY_INLINE double total(Vec v) { return hn::GetLane(hn::SumOfLanes(d, v)); }

  /// The subgradient of least magnitude.
  static HWY_INLINE Vec pseudo_gradient(Vec x, Vec gradient, Vec l1) {
    const Vec at_zero = hn::Sub(gradient, hn::Min(hn::Max(gradient, hn::Neg(l1)), l1));
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), at_zero, hn::Add(gradient, hn::CopySign(l1, x)));
  }

  // A stored pair is one number: the upper half of s's bits, then the upper half of y's.
  using Bits = hn::RebindToUnsigned<Tag>;
  using Word = hn::TFromD<Bits>;
  static constexpr int half = 4 * sizeof(Real);

  static HWY_INLINE hn::Vec<Bits> rounded(Vec v) {
    return hn::ShiftRight<half>(
        hn::Add(hn::BitCast(Bits(), v), hn::Set(Bits(), Word{1} << (half - 1))));
  }
  static HWY_INLINE Vec pack(Vec s, Vec y) {
    return hn::BitCast(d, hn::Or(hn::ShiftLeft<half>(rounded(s)), rounded(y)));
  }
  static HWY_INLINE Vec s_of(Vec pair) {
    return hn::And(pair, hn::BitCast(d, hn::Set(Bits(), ~Word{0} << half)));
  }
  static HWY_INLINE Vec y_of(Vec pair) {
    return hn::BitCast(d, hn::ShiftLeft<half>(hn::BitCast(Bits(), pair)));
  }

  static void combine_rows(const Real* pairs, std::span<const double> factors, Real* out) {
    for (std::size_t i = 0; i < lbfgs_block; i += lanes) hn::Store(hn::Zero(d), d, out + i);
    for (std::size_t r = 0; r < factors.size(); r += 2, pairs += lbfgs_block) {
      const Vec of_s = hn::Set(d, static_cast<Real>(factors[r]));
      const Vec of_y = hn::Set(d, static_cast<Real>(factors[r + 1]));
      for (std::size_t i = 0; i < lbfgs_block; i += lanes) {
        const Vec pair = hn::Load(d, pairs + i);
        const Vec sum = hn::MulAdd(of_s, s_of(pair), hn::Load(d, out + i));
        hn::Store(hn::MulAdd(of_y, y_of(pair), sum), d, out + i);
      }
    }
  }

  static StepSums step(const LbfgsArrays<Real>& a, Range blocks, double gradient_factor,
                       std::span<const double> row_factors) {
    StepSums sums;
    alignas(64) Block combined;
    const Vec of_gradient = hn::Set(d, static_cast<Real>(gradient_factor));
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      combine_rows(a.history + block * a.memories * lbfgs_block, row_factors, combined.data());
      Vec penalty = hn::Zero(d);
      Vec descent = hn::Zero(d);
      for (std::size_t i = 0, j = block * lbfgs_block; i < lbfgs_block; i += lanes, j += lanes) {
        const Vec x = hn::Load(d, a.x + j);
        const Vec scale = hn::Load(d, a.scale + j);
        Vec gradient = hn::Load(d, a.gradient + j);
        if (a.l1 != nullptr) gradient = pseudo_gradient(x, gradient, hn::Load(d, a.l1 + j));
        const Vec direction =
            hn::MulAdd(of_gradient, hn::Mul(scale, gradient), hn::Load(d, &combined[i]));
        Vec trial = hn::MulAdd(scale, direction, x);
        if (a.l1 != nullptr) {
          // A variable stops at zero, and leaves it only downhill.
          const Vec orthant = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(gradient), x);
          trial = hn::IfThenElseZero(hn::Gt(hn::Mul(trial, orthant), hn::Zero(d)), trial);
          penalty = hn::MulAdd(hn::Load(d, a.l1 + j), hn::Abs(trial), penalty);
        }
        hn::Store(trial, d, a.trial_x + j);
        penalty = hn::MulAdd(hn::Mul(hn::Load(d, a.l2 + j), trial), trial, penalty);
        descent = hn::MulAdd(gradient, hn::Sub(trial, x), descent);
      }
      sums.penalty += total(penalty);
      sums.descent += total(descent);
    }
    return sums;
  }

  static void add_products(const Real* pairs, const Real* new_y, const Real* gradient,
                           std::span<double> with_y, std::span<double> with_gradient) {
    for (std::size_t r = 0; r < with_y.size(); r += 2, pairs += lbfgs_block) {
      Vec sy = hn::Zero(d);
      Vec yy = sy;
      Vec sg = sy;
      Vec yg = sy;
      for (std::size_t i = 0; i < lbfgs_block; i += lanes) {
        const Vec s = s_of(hn::Load(d, pairs + i));
        const Vec y = y_of(hn::Load(d, pairs + i));
        sy = hn::MulAdd(s, hn::Load(d, new_y + i), sy);
        yy = hn::MulAdd(y, hn::Load(d, new_y + i), yy);
        sg = hn::MulAdd(s, hn::Load(d, gradient + i), sg);
        yg = hn::MulAdd(y, hn::Load(d, gradient + i), yg);
      }
      with_y[r] += total(sy);
      with_y[r + 1] += total(yy);
      with_gradient[r] += total(sg);
      with_gradient[r + 1] += total(yg);
    }
  }

  static UpdateSums record(const LbfgsArrays<Real>& a, Range blocks, std::size_t memory,
                           std::span<double> with_y, std::span<double> with_gradient) {
    UpdateSums sums;
    alignas(64) Block scaled;
    alignas(64) Block new_y;
    const Vec smallest = hn::Set(d, std::numeric_limits<Real>::min());
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      Real* const pairs = a.history + block * a.memories * lbfgs_block;
      Vec square = hn::Zero(d);
      Vec gap = hn::Zero(d);
      for (std::size_t i = 0, j = block * lbfgs_block; i < lbfgs_block; i += lanes, j += lanes) {
        const Vec x = hn::Load(d, a.trial_x + j);
        const Vec scale = hn::Load(d, a.scale + j);
        const Vec l2 = hn::Load(d, a.l2 + j);
        Vec gradient = hn::MulAdd(hn::Add(l2, l2), x, hn::Load(d, a.trial_gradient + j));
        hn::Store(gradient, d, a.trial_gradient + j);
        const Vec s = hn::Sub(x, hn::Load(d, a.x + j));
        Vec y = hn::Sub(gradient, hn::Load(d, a.gradient + j));
        if (a.l1 != nullptr) {
          // Curvature is learnt only among the variables that are free to move.
          y = hn::IfThenZeroElse(hn::And(hn::Eq(x, hn::Zero(d)), hn::Eq(s, hn::Zero(d))), y);
          gradient = pseudo_gradient(x, gradient, hn::Load(d, a.l1 + j));
        }
        const Vec pair = pack(hn::Div(s, scale), hn::Mul(y, scale));
        hn::Store(pair, d, pairs + memory * lbfgs_block + i);
        hn::Store(y_of(pair), d, &new_y[i]);
        gap = hn::MulAdd(gradient, hn::Div(gradient, hn::Max(l2, smallest)), gap);
        gradient = hn::Mul(gradient, scale);
        hn::Store(gradient, d, &scaled[i]);
        square = hn::MulAdd(gradient, gradient, square);
      }
      sums.gradient_square += total(square);
      sums.gap_bound += total(gap) / 4;
      add_products(pairs, new_y.data(), scaled.data(), with_y, with_gradient);
    }
    return sums;
  }
};

// Highway dispatches to plain names only.
constexpr auto& step_float = Passes<float>::step;
constexpr auto& step_double = Passes<double>::step;
constexpr auto& record_float = Passes<float>::record;
constexpr auto& record_double = Passes<double>::record;

}  // namespace suitei::optimize::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::optimize {

HWY_EXPORT(step_float);
HWY_EXPORT(step_double);
HWY_EXPORT(record_float);
HWY_EXPORT(record_double);

template <class Real>
StepSums take_step(const LbfgsArrays<Real>& arrays, Range blocks, double gradient_factor,
                   std::span<const double> row_factors) {
  init_simd();
  if constexpr (std::is_same_v<Real, float>) {
    return HWY_DYNAMIC_DISPATCH(step_float)(arrays, blocks, gradient_factor, row_factors);
  } else {
    return HWY_DYNAMIC_DISPATCH(step_double)(arrays, blocks, gradient_factor, row_factors);
  }
}

template <class Real>
UpdateSums record_step(const LbfgsArrays<Real>& arrays, Range blocks, std::size_t memory,
                       std::span<double> with_y, std::span<double> with_gradient) {
  if constexpr (std::is_same_v<Real, float>) {
    return HWY_DYNAMIC_DISPATCH(record_float)(arrays, blocks, memory, with_y, with_gradient);
  } else {
    return HWY_DYNAMIC_DISPATCH(record_double)(arrays, blocks, memory, with_y, with_gradient);
  }
}

template StepSums take_step(const LbfgsArrays<float>&, Range, double, std::span<const double>);
template StepSums take_step(const LbfgsArrays<double>&, Range, double, std::span<const double>);
template UpdateSums record_step(const LbfgsArrays<float>&, Range, std::size_t, std::span<double>,
                                std::span<double>);
template UpdateSums record_step(const LbfgsArrays<double>&, Range, std::size_t, std::span<double>,
                                std::span<double>);

}  // namespace suitei::optimize
#endif
