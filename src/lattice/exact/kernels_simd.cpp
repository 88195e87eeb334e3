#include <array>
#include <bit>
#include <cmath>

#include "base/simd.h"
#include "lattice/exact/kernels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lattice/exact/kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
#include "lattice/exact/rows-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace suitei::lattice::HWY_NAMESPACE {
namespace {

HWY_INLINE double lane_sum(Vector v) { return hn::GetLane(hn::SumOfLanes(d, v)); }
HWY_INLINE double lane_max(Vector v) { return hn::GetLane(hn::MaxOfLanes(d, v)); }

HWY_INLINE Vector flushed_exp(Vector x) {
  const Vector floor = hn::Set(d, -500);
  return hn::IfThenElseZero(hn::Gt(x, floor), hn::Exp(d, hn::Max(x, floor)));
}

HWY_INLINE auto lanes_below(std::size_t count, std::size_t first) {
  return hn::FirstN(d, count - std::min(count, first));
}

template <bool add>
HWY_INLINE double shift_row(double* HWY_RESTRICT row, const double* HWY_RESTRICT addend,
                            std::size_t count) {
  Vector top = hn::Set(d, impossible);
  bool is_ordered = true;
  for (std::size_t j = 0; j < padded(count); j += lanes) {
    Vector x = hn::LoadU(d, row + j);
    if constexpr (add) x = hn::Add(x, hn::LoadU(d, addend + j));
    if (j + lanes > count) x = hn::IfThenElse(lanes_below(count, j), x, hn::Set(d, impossible));
    is_ordered &= hn::AllFalse(d, hn::IsNaN(x));
    top = hn::Max(top, x);
    hn::StoreU(x, d, row + j);
  }
  top = hn::MaxOfLanes(d, top);
  for (std::size_t j = 0; j < padded(count); j += lanes) {
    hn::StoreU(hn::Sub(hn::LoadU(d, row + j), top), d, row + j);
  }
  return is_ordered ? hn::GetLane(top) : NAN;
}

double shift(double* row, std::size_t count) { return shift_row<false>(row, nullptr, count); }

std::size_t shift_rows(double* rows, std::size_t tokens, std::size_t count, double& sum) {
  const std::size_t stride = padded(count);
  double total = sum;
  std::size_t t = 0;
  for (double* row = rows; t < tokens; ++t, row += stride) {
    const auto load = [&](std::size_t j) HWY_ATTR {
      return hn::IfThenElse(lanes_below(count, j), hn::Load(d, row + j), hn::Set(d, impossible));
    };
    // A NaN may be lost in a maximum, but not in a sum.
    Vector top = load(0);
    Vector any_nan = top;
    for (std::size_t j = lanes; j < stride; j += lanes) {
      top = hn::Max(top, load(j));
      any_nan = hn::Add(any_nan, load(j));
    }
    top = hn::MaxOfLanes(d, top);
    if (!std::isfinite(hn::GetLane(top)) || !hn::AllFalse(d, hn::IsNaN(any_nan))) break;
    for (std::size_t j = 0; j < stride; j += lanes) hn::Store(hn::Sub(load(j), top), d, row + j);
    total += hn::GetLane(top);
  }
  sum = total;
  return t;
}

double add_and_shift(double* row, const double* addend, std::size_t count) {
  return shift_row<true>(row, addend, count);
}

std::size_t argmax(const double* row, std::size_t count) {
  Vector top = hn::Set(d, impossible);
  Vector where = hn::Zero(d);
  for (std::size_t j = 0; j < count; j += lanes) {
    const Vector x = hn::LoadU(d, row + j);
    where = hn::IfThenElse(hn::Gt(x, top), hn::Set(d, static_cast<double>(j)), where);
    top = hn::Max(top, x);
  }
  where = hn::IfThenElse(hn::Eq(top, hn::MaxOfLanes(d, top)), hn::Add(where, hn::Iota(d, 0)),
                         hn::Set(d, static_cast<double>(count - 1)));
  return static_cast<std::size_t>(hn::GetLane(hn::MinOfLanes(d, where)));
}

/// Folds rows of a block into `width` vectors of its columns, which stay in registers. It takes
/// maxima of sums over `count` rows listed in `live`, or sums of products over the first `count`.
template <bool maximise, std::size_t width>
HWY_INLINE void fold_tile(const double* in, const double* cells, std::size_t stride,
                          const std::uint32_t* live, std::size_t count, double* out) {
  Vector totals[width];  // NOLINT(*-avoid-c-arrays): std::array drops the vector's attributes.
  for (Vector& total : totals) total = hn::Set(d, maximise ? impossible : 0);
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t i = maximise ? live[n] : n;
    const Vector x = hn::Set(d, in[i]);
    for (std::size_t k = 0; k < width; ++k) {
      const Vector cell = hn::LoadU(d, cells + i * stride + k * lanes);
      totals[k] = maximise ? hn::Max(totals[k], hn::Add(x, cell)) : hn::MulAdd(x, cell, totals[k]);
    }
  }
  for (std::size_t k = 0; k < width; ++k) hn::StoreU(totals[k], d, out + k * lanes);
}

template <bool maximise, std::size_t width = 8>
HWY_INLINE void fold(const double* in, Block block, const std::uint32_t* live, std::size_t count,
                     double* out, std::size_t column = 0) {
  for (; column + width * lanes <= padded(block.columns); column += width * lanes) {
    fold_tile<maximise, width>(in, block.cells + column, block.columns, live, count, out + column);
  }
  if constexpr (narrower(width) > 0) {
    fold<maximise, narrower(width)>(in, block, live, count, out, column);
  }
}

void max_product(const double* in, Block block, const double* floors, const double* ceilings,
                 std::uint32_t* live, double* out) {
  std::size_t count = 0;
  if (floors == nullptr) {
    for (; count < block.rows; ++count) live[count] = count;
  } else {
    // Every column reaches max(in + floors), so a row whose ceiling is below that never wins.
    Vector assured = hn::Set(d, impossible);
    for (std::size_t i = 0; i < block.rows; i += lanes) {
      assured = hn::Max(assured, hn::Add(hn::LoadU(d, in + i), hn::LoadU(d, floors + i)));
    }
    const Vector bar = hn::MaxOfLanes(d, assured);
    for (std::size_t first = 0; first < block.rows; first += 64) {
      const std::size_t size = std::min<std::size_t>(block.rows - first, 64);
      std::uint64_t wins = 0;
      for (std::size_t i = 0; i < size; i += lanes) {
        std::array<std::uint8_t, 8> bits{};
        const Vector best =
            hn::Add(hn::LoadU(d, in + first + i), hn::LoadU(d, ceilings + first + i));
        hn::StoreMaskBits(d, hn::Ge(best, bar), bits.data());
        wins |= std::uint64_t{bits[0]} << i;
      }
      for (wins &= UINT64_MAX >> (64 - size); wins != 0; wins &= wins - 1)
        live[count++] = first + std::countr_zero(wins);
    }
  }
  fold<true>(in, block, live, count, out);
}

void sum_product(const double* in, Block block, double* out) {
  fold<false>(in, block, nullptr, block.rows, out);
}

double exponentiate(double* scores, std::size_t count) {
  Vector largest = hn::Zero(d);
  for (std::size_t j = 0; j < padded(count); j += lanes) {
    const Vector x = hn::IfThenElseZero(lanes_below(count, j), hn::LoadU(d, scores + j));
    largest = hn::Max(largest, hn::IfThenZeroElse(hn::Eq(x, hn::Set(d, impossible)), hn::Abs(x)));
    hn::StoreU(flushed_exp(hn::Min(x, hn::Set(d, 700))), d, scores + j);
  }
  return lane_max(largest);
}

double emit(const double* HWY_RESTRICT incoming, const double* HWY_RESTRICT scores,
            std::size_t count, bool strict, double* HWY_RESTRICT out) {
  Vector sum = hn::Zero(d);
  std::size_t j = 0;
  for (; j < count; j += lanes) {
    const Vector in = hn::LoadU(d, incoming + j);
    const Vector score = hn::LoadU(d, scores + j);
    const Vector product = hn::Mul(in, flushed_exp(score));
    if (strict) {
      const auto possible = hn::And(hn::Gt(in, hn::Zero(d)), hn::Gt(score, hn::Set(d, impossible)));
      if (!hn::AllFalse(d, hn::And(possible, hn::Lt(product, hn::Set(d, 1e-170))))) return 0;
    }
    sum = hn::Add(sum, product);
    hn::StoreU(product, d, out + j);
  }
  for (; j < padded(count); j += lanes) hn::StoreU(hn::Zero(d), d, out + j);
  const double total = lane_sum(sum);
  const Vector inverse = hn::Set(d, 1 / total);
  for (j = 0; j < count; j += lanes)
    hn::StoreU(hn::Mul(hn::LoadU(d, out + j), inverse), d, out + j);
  return total;
}

template <bool count_pairs>
HWY_INLINE void sum_pairs(const double* in, Block block, const double* HWY_RESTRICT ratios,
                          double* HWY_RESTRICT pairs, double* out) {
  for (std::size_t i = 0; i < block.rows; ++i) {
    const double* cells = block.cells + i * block.columns;
    const Vector x = hn::Set(d, in[i]);
    Vector sum = hn::Zero(d);
    for (std::size_t j = 0; j < block.columns; j += lanes) {
      const Vector term = hn::Mul(hn::LoadU(d, cells + j), hn::LoadU(d, ratios + j));
      sum = hn::Add(sum, term);
      if constexpr (count_pairs) {
        double* pair = pairs + i * padded(block.columns) + j;
        hn::StoreU(hn::MulAdd(x, term, hn::LoadU(d, pair)), d, pair);
      }
    }
    out[i] = std::min(in[i] * lane_sum(sum), 1.0);
  }
}

void step_back(const double* in, Block block, const double* marginals, const double* incoming,
               double* ratios, double* pairs, double* out) {
  for (std::size_t j = 0; j < block.columns; j += lanes) {
    const Vector marginal = hn::LoadU(d, marginals + j);
    const Vector ratio = hn::Div(marginal, hn::LoadU(d, incoming + j));
    hn::StoreU(hn::IfThenElseZero(hn::Gt(marginal, hn::Zero(d)), ratio), d, ratios + j);
  }
  if (pairs == nullptr) {
    sum_pairs<false>(in, block, ratios, pairs, out);
  } else {
    sum_pairs<true>(in, block, ratios, pairs, out);
  }
}

const LatticeKernels* lattice_kernel_table() {
  static constexpr LatticeKernels table{shift,        shift_rows,  add_and_shift,
                                        argmax,       max_product, sum_product,
                                        exponentiate, emit,        step_back};
  return &table;
}

}  // namespace
}  // namespace suitei::lattice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::lattice {

HWY_EXPORT(lattice_kernel_table);

const LatticeKernels& lattice_kernels() {
  init_simd();
  return *HWY_DYNAMIC_DISPATCH(lattice_kernel_table)();
}

}  // namespace suitei::lattice
#endif
