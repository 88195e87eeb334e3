#include "base/simd.h"
#include "crf/compiled/row_sums.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "crf/compiled/row_sums_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Sums a tile of tokens and `width` vectors of columns at a time, in registers.
template <class Real, std::size_t width = 3>
HWY_INLINE void sum_columns(std::span<const RowSource<Real>> sources, std::size_t tokens,
                            std::size_t stride, Real* sums, std::size_t column = 0) {
  constexpr hn::CappedTag<Real, 64 / sizeof(Real)> tag;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  constexpr std::size_t cells = tokens_per_tile * width;
  for (; column + width * lanes <= stride; column += width * lanes) {
    for (std::size_t t = 0; t < tokens; t += tokens_per_tile) {
      // NOLINTNEXTLINE(*-avoid-c-arrays): std::array drops the vector's attributes.
      hn::Vec<decltype(tag)> tile[cells];
      HWY_UNROLL(16)
      for (std::size_t k = 0; k < cells; ++k) tile[k] = hn::Zero(tag);
      for (const auto [windows, offset] : sources) {
        HWY_UNROLL(16)
        for (std::size_t k = 0; k < cells; ++k) {
          const Real* const row = windows[t + k / width] + (offset + column);
          tile[k] = hn::Add(tile[k], hn::Load(tag, row + k % width * lanes));
        }
      }
      HWY_UNROLL(16)
      for (std::size_t k = 0; k < cells; ++k)
        hn::Store(tile[k], tag, sums + (t + k / width) * stride + column + k % width * lanes);
    }
  }
  if constexpr (width > 1) sum_columns<Real, width - 1>(sources, tokens, stride, sums, column);
}

void sum_float_rows(std::span<const RowSource<float>> sources, std::size_t tokens,
                    std::size_t stride, float* sums) {
  sum_columns(sources, tokens, stride, sums);
}

void sum_double_rows(std::span<const RowSource<double>> sources, std::size_t tokens,
                     std::size_t stride, double* sums) {
  sum_columns(sources, tokens, stride, sums);
}

}  // namespace
}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::crf {

HWY_EXPORT(sum_float_rows);
HWY_EXPORT(sum_double_rows);

void sum_rows(std::span<const RowSource<float>> sources, std::size_t tokens, std::size_t stride,
              float* sums) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(sum_float_rows)(sources, tokens, stride, sums);
}

void sum_rows(std::span<const RowSource<double>> sources, std::size_t tokens, std::size_t stride,
              double* sums) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(sum_double_rows)(sources, tokens, stride, sums);
}

}  // namespace suitei::crf
#endif
