// The matrix product that scores dense rows, and takes their gradient. Compiled once for each SIMD
// target.
#if defined(SUITEI_CRF_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUITEI_CRF_PRODUCT_INL_H
#undef SUITEI_CRF_PRODUCT_INL_H
#else
#define SUITEI_CRF_PRODUCT_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "lattice/batched/batch.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// C += A B. A has `depth` columns, and its element (i, k) is at a[i * row_step + k * column_step],
/// so it may be a transpose. The rows of B and C have `stride` numbers, a whole number of vectors.
template <class Tag>
struct DenseProduct {
  using Real = hn::TFromD<Tag>;

  const float* a;
  std::size_t row_step, column_step, depth;
  const Real* b;
  std::size_t stride;

  HWY_NOINLINE void add_to(Real* c, std::size_t rows) const {
    std::size_t row = 0;
    for (; row + 4 <= rows; row += 4) add_tiles<4, 2>(c, row, 0);
    for (; row < rows; ++row) add_tiles<1, 2>(c, row, 0);
  }

 private:
  /// Each tile of C, `Rows` by `Vectors`, stays in registers through the sum over k.
  template <std::size_t Rows, std::size_t Vectors>
  HWY_INLINE void add_tiles(Real* c, std::size_t row, std::size_t column) const {
    constexpr Tag tag;
    constexpr std::size_t count = hn::MaxLanes(tag);
    for (; column + Vectors * count <= stride; column += Vectors * count) {
      hn::Vec<Tag> sums[Rows * Vectors];  // NOLINT(*-avoid-c-arrays): std::array cannot hold these.
      SUITEI_UNROLL for (std::size_t n = 0; n < Rows * Vectors; ++n) sums[n] = hn::Zero(tag);
      for (std::size_t k = 0; k < depth; ++k) {
        SUITEI_UNROLL for (std::size_t n = 0; n < Rows * Vectors; ++n) {
          const Real factor = a[(row + n / Vectors) * row_step + k * column_step];
          const auto term = hn::LoadU(tag, b + k * stride + column + n % Vectors * count);
          sums[n] = hn::MulAdd(hn::Set(tag, factor), term, sums[n]);
        }
      }
      SUITEI_UNROLL for (std::size_t n = 0; n < Rows * Vectors; ++n) {
        Real* const out = c + (row + n / Vectors) * stride + column + n % Vectors * count;
        hn::StoreU(hn::Add(hn::LoadU(tag, out), sums[n]), tag, out);
      }
    }
    if constexpr (Vectors > 1) add_tiles<Rows, Vectors - 1>(c, row, column);
  }
};

}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
