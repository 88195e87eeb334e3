// Small matrix products in registers. Compiled once for each SIMD target.
#if defined(SUITEI_LATTICE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUITEI_LATTICE_TILES_INL_H
#undef SUITEI_LATTICE_TILES_INL_H
#else
#define SUITEI_LATTICE_TILES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "lattice/batched/batch.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::lattice::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// out (rows x stride) = left (rows x depth) * right (depth x stride), or += if `accumulate`.
template <class Real, class Left = Real>
struct Product {
  /// left(r, k) is left[r * row_step + k * depth_step], so it can be read transposed.
  const Left* left;
  std::size_t row_step;
  std::size_t depth_step;
  const Real* right;
  Real* out;
  std::size_t rows;
  std::size_t depth;
  std::size_t stride;
  bool accumulate;
};

template <std::size_t Rows, std::size_t Vectors, class Tag, class Real, class Left>
HWY_INLINE void multiply_tile(Tag d, const Product<Real, Left>& p, std::size_t row,
                              std::size_t column) {
  constexpr std::size_t lanes = hn::MaxLanes(Tag());
  const Left* left = p.left + row * p.row_step;
  const Real* right = p.right + column;
  Real* const out = p.out + row * p.stride + column;
  hn::Vec<Tag>
      sums[Rows * Vectors];  // NOLINT(*-avoid-c-arrays): std::array cannot hold NEON vectors.
  SUITEI_UNROLL for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i] = hn::Zero(d);
  for (std::size_t k = 0; k < p.depth; ++k, left += p.depth_step, right += p.stride) {
    SUITEI_UNROLL for (std::size_t r = 0; r < Rows; ++r) {
      const auto factor = hn::Set(d, left[r * p.row_step]);
      SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        auto& sum = sums[r * Vectors + v];
        sum = hn::MulAdd(factor, hn::Load(d, right + v * lanes), sum);
      }
    }
  }
  SUITEI_UNROLL for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    Real* const target = out + i / Vectors * p.stride + i % Vectors * lanes;
    hn::Store(p.accumulate ? hn::Add(sums[i], hn::Load(d, target)) : sums[i], d, target);
  }
}

template <std::size_t Vectors, class Tag, class Real, class Left>
HWY_NOINLINE void multiply_panel(Tag d, const Product<Real, Left>& shared, std::size_t column) {
  const Product<Real, Left> p = shared;  // A copy, which stores cannot alias.
  std::size_t row = 0;
  constexpr bool has_32_registers = HWY_ARCH_X86 && HWY_MAX_BYTES >= 64;
  if constexpr (Vectors == 1 || has_32_registers) {
    for (; row + 8 <= p.rows; row += 8) multiply_tile<8, Vectors>(d, p, row, column);
  }
  for (; row + 4 <= p.rows; row += 4) multiply_tile<4, Vectors>(d, p, row, column);
  for (; row + 2 <= p.rows; row += 2) multiply_tile<2, Vectors>(d, p, row, column);
  if (row < p.rows) multiply_tile<1, Vectors>(d, p, row, column);
}

/// Four rows by three vectors fill AVX2's sixteen registers, and hide the latency of FMA.
template <class Tag, class Real, class Left>
HWY_INLINE void multiply(Tag d, const Product<Real, Left>& p) {
  constexpr std::size_t lanes = hn::MaxLanes(Tag());
  std::size_t column = 0;
  // A last panel of one vector would be bound by loads; two of two are not.
  for (; column + 3 * lanes <= p.stride && column + 4 * lanes != p.stride; column += 3 * lanes) {
    multiply_panel<3>(d, p, column);
  }
  for (; column + 2 * lanes <= p.stride; column += 2 * lanes) multiply_panel<2>(d, p, column);
  if (column < p.stride) multiply_panel<1>(d, p, column);
}

}  // namespace suitei::lattice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
