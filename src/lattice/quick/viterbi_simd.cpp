#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "base/simd.h"
#include "lattice/quick/viterbi.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lattice/quick/viterbi_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace suitei::lattice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> floats;
using Floats = hn::Vec<decltype(floats)>;
constexpr std::size_t float_lanes = hn::MaxLanes(floats);

HWY_INLINE Floats sum_at(const float* a, const float* b, std::size_t j) {
  return hn::Add(hn::Load(floats, a + j), hn::Load(floats, b + j));
}

/// max(a + b), in every lane.
HWY_INLINE Floats largest_sum(const float* a, const float* b, std::size_t count) {
  Floats top = sum_at(a, b, 0);
  for (std::size_t j = float_lanes; j < count; j += float_lanes)
    top = hn::Max(top, sum_at(a, b, j));
  return hn::MaxOfLanes(floats, top);
}

/// A bit for each of the 64 labels from `first` on at which a + b reaches `bar`.
HWY_INLINE std::uint64_t reaching(const float* a, const float* b, Floats bar, std::size_t first,
                                  std::size_t count) {
  std::uint64_t found = 0;
  for (std::size_t j = 0; j < std::min<std::size_t>(count - first, 64); j += float_lanes) {
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(floats, hn::Ge(sum_at(a, b, first + j), bar), bits.data());
    found |= (bits[0] | std::uint64_t{bits[1]} << 8U) << j;
  }
  return found;
}

/// Finds the one label at which a + b reaches `least`. Returns false if several do.
HWY_INLINE bool find_winner(const float* a, const float* b, float least, std::size_t count,
                            std::size_t& winner) {
  const Floats bar = hn::Set(floats, least);
  int near = 0;
  for (std::size_t first = 0; first < count; first += 64) {
    const std::uint64_t found = reaching(a, b, bar, first, count);
    if (found != 0) winner = first + std::countr_zero(found);
    near += std::popcount(found);
  }
  return near == 1;
}

/// out[j] = max over the rows i of in[i] + from[i][j], for `width` vectors of columns. It takes two
/// rows at a time, which halves the chain of maxima that wait for each other.
template <std::size_t width, class RowAt>
HWY_INLINE void fold_rows(const float* in, const float* from, std::size_t stride, std::size_t rows,
                          RowAt row_at, float* out) {
  const auto through = [&](std::size_t n, std::size_t k) HWY_ATTR {
    const std::size_t i = row_at(n);
    return hn::Add(hn::Set(floats, in[i]), hn::Load(floats, from + i * stride + k * float_lanes));
  };
  Floats tops[width];  // NOLINT(*-avoid-c-arrays): std::array drops the vector's attributes.
  HWY_UNROLL(8)
  for (std::size_t k = 0; k < width; ++k) tops[k] = through(rows - 1, k);
  for (std::size_t n = 0; n + 1 < rows; n += 2) {
    HWY_UNROLL(8)
    for (std::size_t k = 0; k < width; ++k)
      tops[k] = hn::Max(tops[k], hn::Max(through(n, k), through(n + 1, k)));
  }
  HWY_UNROLL(8)
  for (std::size_t k = 0; k < width; ++k) hn::Store(tops[k], floats, out + k * float_lanes);
}

/// The same for every column, from the rows that can give a maximum. Every column reaches
/// max(in + floors), so a row whose ceiling is below that never wins.
HWY_INLINE void fold_live_rows(const QuickViterbi& viterbi, const float* in, std::uint32_t* live,
                               float* out) {
  const std::size_t labels = viterbi.labels;
  const Floats bar = hn::Max(largest_sum(in, viterbi.floors.data(), labels),
                             hn::Set(floats, std::numeric_limits<float>::lowest()));
  std::size_t count = 0;
  live[0] = 0;
  for (std::size_t first = 0; first < labels; first += 64) {
    for (std::uint64_t wins = reaching(in, viterbi.ceilings.data(), bar, first, labels); wins != 0;
         wins &= wins - 1) {
      live[count++] = first + std::countr_zero(wins);
    }
  }
  count = std::max<std::size_t>(count, 1);
  const auto row_at = [live](std::size_t n) { return live[n]; };
  const float* const from = viterbi.from.data();
  const std::size_t end = round_up(labels, float_lanes);
  std::size_t j = 0;
  for (; j + 4 * float_lanes <= end; j += 4 * float_lanes)
    fold_rows<4>(in, from + j, viterbi.stride(), count, row_at, out + j);
  for (; j < end; j += float_lanes)
    fold_rows<1>(in, from + j, viterbi.stride(), count, row_at, out + j);
}

/// For labels that fill `width` vectors, or any number if that is 0.
///
/// A token has two messages: `reached`, the best score of the tokens before it given its label, and
/// `best`, which adds its own score. No back-pointer is kept. On the way back, the previous label
/// is the one whose sum gives `reached`. A path that is nearly as good joins the best one
/// somewhere, and there a second label comes near.
template <std::size_t width>
bool find_path(const QuickViterbi& viterbi, const float* scores, std::span<std::size_t> path,
               float* messages, std::uint32_t* live) {
  constexpr std::size_t shift_period = 8;
  constexpr float largest_message = 1000;
  const std::size_t labels = viterbi.labels;
  const std::size_t count = width > 0 ? width * float_lanes : labels;
  const std::size_t stride = in_lines<float>(count);
  const float* const from = viterbi.from.data();
  const auto reached = [=](std::size_t t) { return messages + 2 * t * stride; };
  const auto best = [=](std::size_t t) { return messages + (2 * t + 1) * stride; };

  std::copy_n(viterbi.first.data(), stride, reached(0));
  for (std::size_t t = 0;; ++t) {
    const float* const own = scores + t * stride;
    Floats shift = hn::Zero(floats);
    if (t % shift_period == shift_period - 1) {
      shift = largest_sum(reached(t), own, count);
      if (!(std::abs(hn::GetLane(shift)) < largest_message)) return false;
    }
    for (std::size_t j = 0; j < count; j += float_lanes) {
      const Floats rest = hn::Sub(hn::Load(floats, own + j), shift);
      hn::Store(hn::Add(hn::Load(floats, reached(t) + j), rest), floats, best(t) + j);
    }
    if (t + 1 == path.size()) break;
    if constexpr (width > 0) {
      fold_rows<width>(best(t), from, stride, labels, std::identity(), reached(t + 1));
    } else {
      fold_live_rows(viterbi, best(t), live, reached(t + 1));
    }
  }

  const float* const into = viterbi.into.data();
  const float margin = QuickViterbi::margin(path.size());
  const float* column = viterbi.last.data();
  float top = hn::GetLane(largest_sum(best(path.size() - 1), column, count));
  for (std::size_t t = path.size(), label = 0; t-- > 0;) {
    if (!(std::abs(top) < largest_message) ||
        !find_winner(best(t), column, top - margin, count, label))
      return false;
    path[t] = label;
    column = into + label * stride;
    top = reached(t)[label];
  }
  return true;
}

// With few labels, listing the rows that can win takes longer than folding them all.
bool find_best_path(const QuickViterbi& viterbi, const float* scores, std::span<std::size_t> path,
                    float* messages, std::uint32_t* live) {
  static constexpr std::array by_width{find_path<0>, find_path<1>, find_path<2>, find_path<3>,
                                       find_path<4>};
  const std::size_t width = (viterbi.labels + float_lanes - 1) / float_lanes;
  const bool is_few = width < by_width.size() && width * viterbi.labels <= 150;
  return by_width[is_few ? width : 0](viterbi, scores, path, messages, live);
}

}  // namespace
}  // namespace suitei::lattice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::lattice {

HWY_EXPORT(find_best_path);

bool QuickViterbi::find(const float* scores, std::span<std::size_t> path, Scratch& scratch) const {
  init_simd();
  scratch.messages.resize(std::max(scratch.messages.size(), 2 * path.size() * stride()));
  scratch.live.resize(labels);
  return HWY_DYNAMIC_DISPATCH(find_best_path)(*this, scores, path, scratch.messages.data(),
                                              scratch.live.data());
}

}  // namespace suitei::lattice
#endif
