#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/simd.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Loops over arrays of sums are unrolled by pragma: at -O2 the sums would stay in memory.
HWY_BEFORE_NAMESPACE();
namespace suitei::linalg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Exact products need a fused multiply-add. Without one in hardware, the library's serves a single
// lane: slow, but right.
constexpr hn::CappedTag<double, HWY_NATIVE_FMA ? row_padding : 1> tag;
constexpr hn::CappedTag<double, 1> single;
constexpr std::size_t lanes = hn::MaxLanes(tag);
using Vector = hn::Vec<decltype(tag)>;

template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  return hn::Set(single, std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
#endif
}

HWY_INLINE double sum_of(Vector v) { return hn::GetLane(hn::SumOfLanes(tag, v)); }

// Calls body(tag, index) over whole vectors, then over the entries that are left.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t count, Body body) {
  std::size_t at = 0;
  for (; at + lanes <= count; at += lanes) body(tag, at);
  for (; at < count; ++at) body(single, at);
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

void add_scaled_plain(double* y, double scale, const double* x, std::size_t count) {
  for_each_vector(count, [=](auto d, std::size_t at) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, x + at), hn::LoadU(d, y + at)), d,
               y + at);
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

double dot(const double* x, const double* y, std::size_t count) {
  Vector sums[4] = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
  std::size_t at = 0;
  while (at + 4 * lanes <= count) {
#pragma GCC unroll 4
    for (Vector& sum : sums) {
      sum = hn::MulAdd(hn::LoadU(tag, x + at), hn::LoadU(tag, y + at), sum);
      at += lanes;
    }
  }
  double total = sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; at < count; ++at) total += x[at] * y[at];
  return total;
}

void cover(double& least, double& most, const double* x, std::size_t count) {
  Vector lows[2] = {hn::Set(tag, least), hn::Set(tag, least)};
  Vector highs[2] = {hn::Set(tag, most), hn::Set(tag, most)};
  std::size_t at = 0;
  while (at + 2 * lanes <= count) {
#pragma GCC unroll 2
    for (std::size_t half = 0; half < 2; ++half, at += lanes) {
      lows[half] = hn::Min(lows[half], hn::LoadU(tag, x + at));
      highs[half] = hn::Max(highs[half], hn::LoadU(tag, x + at));
    }
  }
  least = hn::GetLane(hn::MinOfLanes(tag, hn::Min(lows[0], lows[1])));
  most = hn::GetLane(hn::MaxOfLanes(tag, hn::Max(highs[0], highs[1])));
  for (; at < count; ++at) {
    least = std::min(least, x[at]);
    most = std::max(most, x[at]);
  }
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
    for_each_vector(width, [=](auto d, std::size_t at) HWY_ATTR {
      store_wide(
          d, wide_sum(load_wide(d, y, at), wide_product(set_wide(d, scale), load_wide(d, x, at))),
          y, at);
    });
  }
}

template <std::size_t Vectors>
void pass_strip(const SparseRows& a, Indices rows, const Matrix* right, const Matrix& x,
                Matrix* top, Matrix& y, std::size_t column) {
  const std::size_t stride = x.stride();
  const double* const from = x[0] + column;
  double* const to = y[0] + column;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    const std::size_t begin = a.starts[row];
    const std::size_t end = a.starts[row + 1];
    Vector sums[Vectors];
#pragma GCC unroll 4
    for (std::size_t j = 0; j < Vectors; ++j)
      sums[j] =
          right != nullptr ? hn::Load(tag, (*right)[row] + column + j * lanes) : hn::Zero(tag);
    for (std::size_t at = begin + 1; at < end; ++at) {
      const double* const source = from + (a.columns[at] - a.offset) * stride;
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Vectors; ++j)
        sums[j] =
            hn::NegMulAdd(hn::Set(tag, a.values[at]), hn::Load(tag, source + j * lanes), sums[j]);
    }
#pragma GCC unroll 4
    for (std::size_t j = 0; j < Vectors; ++j) {
      sums[j] *= hn::Set(tag, 1 / a.values[begin]);
      if (top != nullptr) hn::Store(sums[j], tag, (*top)[row] + column + j * lanes);
    }
    for (std::size_t at = begin + 1; at < end; ++at) {
      double* const target = to + (a.columns[at] - a.offset) * stride;
      const Vector value = hn::Set(tag, a.values[at]);
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Vectors; ++j)
        hn::Store(hn::MulAdd(value, sums[j], hn::Load(tag, target + j * lanes)), tag,
                  target + j * lanes);
    }
  }
}

void pass_through(const SparseRows& a, Indices rows, const Matrix* right, const Matrix& x,
                  Matrix* top, Matrix& y) {
  constexpr std::array strips = {pass_strip<1>, pass_strip<2>, pass_strip<3>, pass_strip<4>};
  for (std::size_t column = 0; column < x.columns(); column += strips.size() * lanes) {
    strips[std::min((x.columns() - column - 1) / lanes, strips.size() - 1)](a, rows, right, x, top,
                                                                            y, column);
  }
}

void rotate(double* x, double* y, double cosine, double sine, std::size_t count) {
  for_each_vector(count, [=](auto d, std::size_t at) HWY_ATTR {
    const auto a = hn::LoadU(d, x + at);
    const auto b = hn::LoadU(d, y + at);
    hn::StoreU(hn::NegMulAdd(hn::Set(d, sine), b, hn::Set(d, cosine) * a), d, x + at);
    hn::StoreU(hn::MulAdd(hn::Set(d, sine), a, hn::Set(d, cosine) * b), d, y + at);
  });
}

template <std::size_t Rows>
HWY_INLINE void multiply_tile(const Matrix& left, std::size_t row, const double* strip,
                              std::size_t column, Matrix& product) {
  constexpr std::size_t width = row_padding / lanes;
  Vector sums[Rows][width];
#pragma GCC unroll 32
  for (std::size_t at = 0; at < Rows * width; ++at) sums[at / width][at % width] = hn::Zero(tag);
  for (std::size_t k = 0; k < left.columns(); ++k) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < width; ++j) {
        sums[i][j] = hn::MulAdd(hn::Set(tag, left[row + i][k]),
                                hn::Load(tag, strip + k * row_padding + j * lanes), sums[i][j]);
      }
    }
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
    for (std::size_t j = 0; j < width; ++j) {
      hn::Store(sums[i][j], tag, product[row + i] + column + j * lanes);
    }
  }
}

void multiply(const Matrix& left, const Matrix& right, Matrix& product) {
  AlignedVector<double> strip(right.rows() * row_padding);
  for (std::size_t column = 0; column < right.columns(); column += row_padding) {
    for (std::size_t k = 0; k < right.rows(); ++k) {
      std::copy_n(right[k] + column, row_padding, &strip[k * row_padding]);
    }
    Workers::poll();
    std::size_t row = 0;
    for (; row + 4 <= left.rows(); row += 4)
      multiply_tile<4>(left, row, strip.data(), column, product);
    for (; row < left.rows(); ++row) multiply_tile<1>(left, row, strip.data(), column, product);
  }
}

constexpr std::size_t product_rows = 6;

// Both operands are packed: `left` has product_rows numbers for each step of the depth.
HWY_INLINE void subtract_tile(const double* left, const double* right, std::size_t depth,
                              double* target, std::size_t stride, std::size_t rows) {
  constexpr std::size_t width = row_padding / lanes;
  Vector sums[product_rows][width];
#pragma GCC unroll 48
  for (std::size_t at = 0; at < product_rows * width; ++at)
    sums[at / width][at % width] = hn::Zero(tag);
  for (std::size_t k = 0; k < depth; ++k, left += product_rows, right += row_padding) {
#pragma GCC unroll 6
    for (std::size_t i = 0; i < product_rows; ++i) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < width; ++j)
        sums[i][j] =
            hn::MulAdd(hn::Set(tag, left[i]), hn::Load(tag, right + j * lanes), sums[i][j]);
    }
  }
#pragma GCC unroll 6
  for (std::size_t i = 0; i < product_rows; ++i) {
    if (i >= rows) break;
#pragma GCC unroll 8
    for (std::size_t j = 0; j < width; ++j) {
      double* const place = target + i * stride + j * lanes;
      hn::Store(hn::Load(tag, place) - sums[i][j], tag, place);
    }
  }
}

void subtract_products(Matrix& target, Indices rows, Indices columns, const Matrix& left,
                       const Matrix& right, Indices depth) {
  const std::size_t steps = depth.size();
  Buffer<double> buffer((row_padding + round_up(rows.size(), product_rows)) * steps);
  double* const strip = buffer.data();
  double* const panels = strip + row_padding * steps;
  for (std::size_t k = 0; k < steps; ++k) {
    const double* const source = left[depth.begin + k] + rows.begin;
    for (std::size_t first = 0; first < rows.size(); first += product_rows) {
#pragma GCC unroll 6
      for (std::size_t i = 0; i < product_rows; ++i)
        panels[first * steps + k * product_rows + i] =
            first + i < rows.size() ? source[first + i] : 0;
    }
  }
  for (std::size_t column = columns.begin / row_padding * row_padding; column < columns.end;
       column += row_padding) {
    for (std::size_t k = 0; k < steps; ++k) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < row_padding; j += lanes)
        hn::Store(hn::Load(tag, right[depth.begin + k] + column + j), tag,
                  strip + k * row_padding + j);
    }
    for (std::size_t first = 0; first < rows.size(); first += product_rows) {
      subtract_tile(panels + first * steps, strip, steps, target[rows.begin + first] + column,
                    target.stride(), rows.size() - first);
    }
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
HWY_EXPORT(add_scaled_plain);
HWY_EXPORT(multiply_each);
HWY_EXPORT(subtract_shift);
HWY_EXPORT(dot);
HWY_EXPORT(cover);
HWY_EXPORT(add_to_rows);
HWY_EXPORT(pass_through);
HWY_EXPORT(rotate);
HWY_EXPORT(subtract_products);
HWY_EXPORT(multiply);

void add_gram(const WideMatrix& block, std::size_t first, std::size_t count, bool has_low,
              WideMatrix& gram, Indices rows) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_gram)(block, first, count, has_low, gram, rows);
}

void add_scaled(WideRun y, DoubleDouble scale, ConstWideRun x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_scaled_wide)(y, scale, x, count);
}

void add_scaled(double* y, double scale, const double* x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_scaled_plain)(y, scale, x, count);
}

void multiply_each(WideRun y, ConstWideRun x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(multiply_each)(y, x, count);
}

bool subtract_shift(WideRun y, DoubleDouble shift, std::size_t count) {
  init_simd();
  return HWY_DYNAMIC_DISPATCH(subtract_shift)(y, shift, count);
}

double dot(const double* x, const double* y, std::size_t count) {
  init_simd();
  return HWY_DYNAMIC_DISPATCH(dot)(x, y, count);
}

void rotate(double* x, double* y, double cosine, double sine, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(rotate)(x, y, cosine, sine, count);
}

void cover(double& least, double& most, const double* x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(cover)(least, most, x, count);
}

void add_to_rows(double* sums, std::size_t stride, std::span<const std::uint32_t> targets,
                 ConstWideRun scales, const double* rows, std::size_t width) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_to_rows)(sums, stride, targets, scales, rows, width);
}

void pass_through(const SparseRows& a, Indices rows, const Matrix* right, const Matrix& x,
                  Matrix* top, Matrix& y) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(pass_through)(a, rows, right, x, top, y);
}

void subtract_products(Matrix& target, Indices rows, Indices columns, const Matrix& left,
                       const Matrix& right, Indices depth) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(subtract_products)(target, rows, columns, left, right, depth);
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  init_simd();
  Matrix product(left.rows(), right.columns());
  HWY_DYNAMIC_DISPATCH(multiply)(left, right, product);
  return product;
}

}  // namespace suitei::linalg
#endif
