#include "optimize/langevin_pass.h"

#include <array>
#include <numbers>

#include "base/random.h"
#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimize/langevin_pass_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace suitei::optimize::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, normal_group / 2>;
constexpr Floats d;
constexpr hn::RebindToUnsigned<Floats> du;
constexpr hn::RebindToSigned<Floats> di;
using Vector = hn::Vec<Floats>;
using Bits = hn::Vec<hn::RebindToUnsigned<Floats>>;

/// MurmurHash3's finaliser.
HWY_INLINE Bits scramble(Bits x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(du, 0x85EBCA6BU));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(du, 0xC2B2AE35U));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

/// Uniform on (0, 1), for the counters from `first` on.
HWY_INLINE Vector uniform(std::uint64_t key, std::size_t first) {
  const Bits counters = hn::Iota(du, static_cast<std::uint32_t>(key + first));
  const Bits bits =
      scramble(hn::Xor(scramble(counters), hn::Set(du, static_cast<std::uint32_t>(key >> 32U))));
  const Vector whole = hn::ConvertTo(d, hn::BitCast(di, hn::ShiftRight<9>(bits)));
  return hn::MulAdd(whole, hn::Set(d, 0x1p-23F), hn::Set(d, 0x1p-24F));
}

// Box and Muller's pairs lie half a group apart, so that the lane count does not matter.
void normals(std::uint64_t key, std::span<float> numbers) {
  constexpr std::size_t half = normal_group / 2;
  for (std::size_t group = 0; group < numbers.size(); group += normal_group) {
    for (std::size_t i = group; i < group + half; i += hn::Lanes(d)) {
      const Vector radius = hn::Sqrt(hn::Mul(hn::Set(d, -2.0F), hn::Log(d, uniform(key, i))));
      const Vector angle =
          hn::Mul(hn::Set(d, 2 * std::numbers::pi_v<float>), uniform(key, i + half));
      hn::StoreU(hn::Mul(radius, hn::Cos(d, angle)), d, &numbers[i]);
      hn::StoreU(hn::Mul(radius, hn::Sin(d, angle)), d, &numbers[i + half]);
    }
  }
}

HWY_INLINE void accumulate(Vector addend, float* sum) {
  hn::Store(hn::Add(hn::Load(d, sum), addend), d, sum);
}

MoveSlopes step_blocks(const LangevinArrays& arrays, Range blocks, float step, std::uint64_t key) {
  const LangevinArrays a = arrays;
  MoveSlopes slopes;
  alignas(64) std::array<float, langevin_block> noise;
  for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
    normals(mix_bits(key + block), noise);
    Vector arriving = hn::Zero(d);
    Vector leaving = hn::Zero(d);
    for (std::size_t i = 0; i < langevin_block; i += hn::Lanes(d)) {
      const std::size_t j = block * langevin_block + i;
      const Vector x = hn::Load(d, a.x + j);
      const Vector gradient = hn::Load(d, a.gradient + j);
      const Vector total = hn::MulAdd(hn::Load(d, a.precision + j), x, gradient);
      // Integrating by parts, the posterior mean of f' (f' + precision x) is that of f''.
      if (a.curvature_sum != nullptr) accumulate(hn::Mul(gradient, total), a.curvature_sum + j);
      if (a.offset_sum != nullptr) {
        accumulate(hn::Sub(x, hn::Load(d, a.origin + j)), a.offset_sum + j);
      }
      const Vector stride = hn::Mul(hn::Set(d, step), hn::Load(d, a.scale + j));
      const Vector kicked = hn::NegMulAdd(stride, total, hn::Load(d, a.momentum + j));
      const Vector kept = hn::Load(d, a.persistence + j);
      const Vector fresh = hn::Sqrt(hn::NegMulAdd(kept, kept, hn::Set(d, 1.0F)));
      const Vector momentum = hn::MulAdd(kept, kicked, hn::Mul(fresh, hn::Load(d, &noise[i])));
      const Vector next =
          hn::MulAdd(hn::Mul(hn::Set(d, 0.5F), stride), hn::Add(kicked, momentum), x);
      const Vector move = hn::Sub(next, x);
      arriving = hn::MulAdd(gradient, hn::Load(d, a.move + j), arriving);
      leaving = hn::MulAdd(gradient, move, leaving);
      hn::Store(momentum, d, a.momentum + j);
      hn::Store(move, d, a.move + j);
      hn::Store(next, d, a.x + j);
    }
    slopes.arriving += hn::GetLane(hn::SumOfLanes(d, arriving));
    slopes.leaving += hn::GetLane(hn::SumOfLanes(d, leaving));
  }
  return slopes;
}

}  // namespace
}  // namespace suitei::optimize::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::optimize {

HWY_EXPORT(normals);
HWY_EXPORT(step_blocks);

MoveSlopes langevin_step(const LangevinArrays& arrays, Range blocks, float step,
                         std::uint64_t key) {
  init_simd();
  return HWY_DYNAMIC_DISPATCH(step_blocks)(arrays, blocks, step, key);
}

void fill_normal(std::uint64_t key, std::span<float> numbers) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(normals)(key, numbers);
}

}  // namespace suitei::optimize
#endif
