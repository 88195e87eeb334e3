// Vectors of doubles. Compiled once for each SIMD target.
#if defined(SUITEI_LINALG_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUITEI_LINALG_VECTORS_INL_H
#undef SUITEI_LINALG_VECTORS_INL_H
#else
#define SUITEI_LINALG_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include "linalg/matrix.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::linalg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Exact products need a fused multiply-add. Without one in hardware, the library's serves a single
// lane: slow, but right.
constexpr hn::CappedTag<double, HWY_NATIVE_FMA ? row_padding : 1> tag;
constexpr hn::CappedTag<double, 1> single;
constexpr std::size_t lanes = hn::MaxLanes(tag);
using Vector = hn::Vec<decltype(tag)>;

HWY_INLINE double sum_of(Vector v) { return hn::GetLane(hn::SumOfLanes(tag, v)); }

// Calls body(tag, index) over whole vectors, then over the entries that are left.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t count, Body body) {
  std::size_t at = 0;
  for (; at + lanes <= count; at += lanes) body(tag, at);
  for (; at < count; ++at) body(single, at);
}

}  // namespace suitei::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
