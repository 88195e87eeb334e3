// Vectors over padded rows of doubles. Compiled once for each SIMD target.
#if defined(SUITEI_LATTICE_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUITEI_LATTICE_ROWS_INL_H
#undef SUITEI_LATTICE_ROWS_INL_H
#else
#define SUITEI_LATTICE_ROWS_INL_H
#endif

#include <hwy/highway.h>

#include "lattice/exact/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::lattice::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, row_padding>;
using Vector = hn::Vec<Tag>;
constexpr Tag d;
constexpr std::size_t lanes = hn::MaxLanes(d);

/// Padded rows are covered by tiles of 8 vectors and then of these widths, down to 0.
constexpr std::size_t narrower(std::size_t width) {
  if (width * lanes <= row_padding) return 0;
  return width - (lanes < row_padding ? 2 : 1);
}

}  // namespace suitei::lattice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
