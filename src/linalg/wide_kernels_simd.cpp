// The kernels that keep 30 digits, in pairs of doubles.
#include <algorithm>
#include <cmath>
#include <vector>

#include "base/simd.h"
#include "linalg/kernels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/wide_kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "linalg/vectors-inl.h"
// clang-format on

// Loops over arrays of sums are unrolled by pragma: at -O2 the sums would stay in memory.
HWY_BEFORE_NAMESPACE();
namespace suitei::linalg::HWY_NAMESPACE {

template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  return hn::Set(single, std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
#endif
}

template <class V>
struct Wide {
  V high;
  V low;
};

template <class V>
HWY_INLINE Wide<V> wide_product(Wide<V> a, Wide<V> b) {
  const V high = a.high * b.high;
  return {high, fused(a.high, b.low, fused(a.low, b.high, fused(a.high, b.high, hn::Neg(high))))};
}

template <class V>
HWY_INLINE Wide<V> exact_sum(V a, V b) {
  const V sum = a + b;
  const V b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

template <class V>
HWY_INLINE Wide<V> wide_sum(Wide<V> a, Wide<V> b) {
  const Wide<V> highs = exact_sum(a.high, b.high);
  return exact_sum(highs.high, highs.low + (a.low + b.low));
}

template <class Tag>
HWY_INLINE auto load_wide(Tag d, ConstWideRun run, std::size_t at) {
  return Wide<hn::Vec<Tag>>{hn::LoadU(d, run.high + at), hn::LoadU(d, run.low + at)};
}

template <class Tag>
HWY_INLINE auto set_wide(Tag d, DoubleDouble value) {
  return Wide<hn::Vec<Tag>>{hn::Set(d, value.high), hn::Set(d, value.low)};
}

template <class Tag>
HWY_INLINE void store_wide(Tag d, Wide<hn::Vec<Tag>> value, WideRun run, std::size_t at) {
  hn::StoreU(value.high, d, run.high + at);
  hn::StoreU(value.low, d, run.low + at);
}

void add_scaled_wide(WideRun y, DoubleDouble scale, ConstWideRun x, std::size_t count) {
  for_each_vector(count, [=](auto d, std::size_t at) HWY_ATTR {
    const auto product = wide_product(set_wide(d, scale), load_wide(d, x, at));
    store_wide(d, wide_sum(load_wide(d, y, at), product), y, at);
  });
}

void multiply_each(WideRun y, ConstWideRun x, std::size_t count) {
  for_each_vector(count, [=](auto d, std::size_t at) HWY_ATTR {
    const auto product = wide_product(load_wide(d, y, at), load_wide(d, x, at));
    store_wide(d, exact_sum(product.high, product.low), y, at);
  });
}

bool subtract_shift(WideRun y, DoubleDouble shift, std::size_t count) {
  bool exact = true;
  for_each_vector(count, [&](auto d, std::size_t at) HWY_ATTR {
    const auto difference = wide_sum(load_wide(d, y, at), set_wide(d, -shift));
    store_wide(d, difference, y, at);
    exact = hn::AllTrue(d, difference.low == hn::Zero(d)) && exact;
  });
  return !exact;
}

void add_to_rows(double* sums, std::size_t stride, std::span<const std::uint32_t> targets,
                 ConstWideRun scales, const double* rows, std::size_t width) {
  constexpr std::size_t ahead = 8;
  for (std::size_t k = 0; k < targets.size(); ++k, rows += 2 * width) {
    const double* const later = sums + targets[std::min(k + ahead, targets.size() - 1)] * stride;
    for (std::size_t at = 0; at < std::min<std::size_t>(2 * width + 7, 64); at += 8)
      __builtin_prefetch(later + at, 1);
    double* const high = sums + targets[k] * stride;
    const WideRun y{high, high + width};
    const ConstWideRun x{rows, rows + width};
    const DoubleDouble scale = scales[k];
    std::size_t at = 0;
    const auto add = [&](auto d) HWY_ATTR {
      for (; at + hn::Lanes(d) <= width; at += hn::Lanes(d)) {
        const auto product = wide_product(set_wide(d, scale), load_wide(d, x, at));
        store_wide(d, wide_sum(load_wide(d, y, at), product), y, at);
      }
    };
    // Rows are often shorter than a vector.
    add(tag);
    add(hn::CappedTag<double, std::min<std::size_t>(lanes, 4)>());
    add(hn::CappedTag<double, std::min<std::size_t>(lanes, 2)>());
    add(single);
  }
}

// Dot products to 30 digits in four operations a product. The high sum h starts at a constant
// above every partial sum, four times the product of the two norms, so h stays within a factor of
// two and h - t below is exact:
//
//   t = fma(a, b, h);  low += fma(a, b, h - t);  h = t
//
// The second fma is the rounding error of the first. At the end the lanes of h, less the constant,
// are multiples of one unit and add up exactly.
template <bool HasLow>
struct GramPass {
  const WideMatrix& block;
  std::size_t first;
  std::size_t count;
  const double* twice_norms;
  WideMatrix& gram;

  template <std::size_t Rows, std::size_t Columns>
  HWY_NOINLINE void tile(std::size_t row, std::size_t column) const {
    Vector high[Rows][Columns];
    Vector low[Rows][Columns];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Columns; ++j) {
        high[i][j] = hn::Set(tag, twice_norms[row + i] * twice_norms[column + j]);
        low[i][j] = hn::Zero(tag);
      }
    }
    const std::size_t stride = block.high.stride();
    const ConstWideRun left = block[row].from(first);
    const ConstWideRun right = block[column].from(first);
#pragma GCC unroll 2
    for (std::size_t at = 0; at < count; at += lanes) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < Rows; ++i) {
        const Vector a = hn::Load(tag, left.high + i * stride + at);
#pragma GCC unroll 4
        for (std::size_t j = 0; j < Columns; ++j) {
          const Vector b = hn::Load(tag, right.high + j * stride + at);
          const Vector next = fused(a, b, high[i][j]);
          Vector error = fused(a, b, high[i][j] - next);
          if constexpr (HasLow) {
            error = fused(a, hn::Load(tag, right.low + j * stride + at), error);
            error = fused(b, hn::Load(tag, left.low + i * stride + at), error);
          }
          low[i][j] += error;
          high[i][j] = next;
        }
      }
    }
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Columns; ++j) {
        if (row + i > column + j) continue;
        const Vector offset = hn::Set(tag, twice_norms[row + i] * twice_norms[column + j]);
        const WideRun sums = gram[row + i];
        const DoubleDouble old = sums[column + j];
        const DoubleDouble highs = two_sum(old.high, sum_of(high[i][j] - offset));
        sums.set(column + j, two_sum(highs.high, highs.low + (old.low + sum_of(low[i][j]))));
      }
    }
  }

  template <std::size_t Rows>
  void strip(std::size_t row, std::size_t begin, std::size_t end) const {
    std::size_t column = std::max(row, begin);
    for (; column + 2 <= end; column += 2) tile<Rows, 2>(row, column);
    if (column < end) tile<Rows, 1>(row, column);
  }

  // A panel of right-hand rows stays in the second-level cache while the left-hand ones pass.
  void run(Indices rows) const {
    constexpr std::size_t panel = 60;
    constexpr std::size_t tile_rows = 3;
    for (std::size_t begin = rows.begin; begin < block.rows(); begin += panel) {
      const std::size_t end = std::min(begin + panel, block.rows());
      const std::size_t last = std::min(end, rows.end);
      std::size_t row = rows.begin;
      for (; row + tile_rows <= last; row += tile_rows) strip<tile_rows>(row, begin, end);
      for (; row < last; ++row) strip<1>(row, begin, end);
    }
  }
};

void add_gram(const WideMatrix& block, std::size_t first, std::size_t count, bool has_low,
              WideMatrix& gram, Indices rows) {
  std::vector<double> twice_norms(block.rows());
  for (std::size_t row = rows.begin; row < block.rows(); ++row) {
    twice_norms[row] = 2 * std::sqrt(dot(block.high[row] + first, block.high[row] + first, count));
  }
  if (has_low) {
    GramPass<true>{block, first, count, twice_norms.data(), gram}.run(rows);
  } else {
    GramPass<false>{block, first, count, twice_norms.data(), gram}.run(rows);
  }
}

}  // namespace suitei::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::linalg {

HWY_EXPORT(add_gram);
HWY_EXPORT(add_scaled_wide);
HWY_EXPORT(multiply_each);
HWY_EXPORT(subtract_shift);
HWY_EXPORT(add_to_rows);

void add_gram(const WideMatrix& block, std::size_t first, std::size_t count, bool has_low,
              WideMatrix& gram, Indices rows) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_gram)(block, first, count, has_low, gram, rows);
}

void add_scaled(WideRun y, DoubleDouble scale, ConstWideRun x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_scaled_wide)(y, scale, x, count);
}

void multiply_each(WideRun y, ConstWideRun x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(multiply_each)(y, x, count);
}

bool subtract_shift(WideRun y, DoubleDouble shift, std::size_t count) {
  init_simd();
  return HWY_DYNAMIC_DISPATCH(subtract_shift)(y, shift, count);
}

void add_to_rows(double* sums, std::size_t stride, std::span<const std::uint32_t> targets,
                 ConstWideRun scales, const double* rows, std::size_t width) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_to_rows)(sums, stride, targets, scales, rows, width);
}

}  // namespace suitei::linalg
#endif
