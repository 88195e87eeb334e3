// The kernels in plain doubles.
#include <algorithm>
#include <array>

#include "base/simd.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "linalg/vectors-inl.h"
// clang-format on

// Loops over arrays of sums are unrolled by pragma: at -O2 the sums would stay in memory.
HWY_BEFORE_NAMESPACE();
namespace suitei::linalg::HWY_NAMESPACE {

void add_scaled_plain(double* y, double scale, const double* x, std::size_t count) {
  for_each_vector(count, [=](auto d, std::size_t at) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, x + at), hn::LoadU(d, y + at)), d,
               y + at);
  });
}

void multiply_plain(double* product, const double* x, const double* y, std::size_t count) {
  for_each_vector(count, [=](auto d, std::size_t at) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, x + at) * hn::LoadU(d, y + at), d, product + at);
  });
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

}  // namespace suitei::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::linalg {

HWY_EXPORT(add_scaled_plain);
HWY_EXPORT(multiply_plain);
HWY_EXPORT(dot);
HWY_EXPORT(cover);
HWY_EXPORT(pass_through);
HWY_EXPORT(rotate);
HWY_EXPORT(subtract_products);
HWY_EXPORT(multiply);

void add_scaled(double* y, double scale, const double* x, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(add_scaled_plain)(y, scale, x, count);
}

void multiply_each(double* product, const double* x, const double* y, std::size_t count) {
  init_simd();
  HWY_DYNAMIC_DISPATCH(multiply_plain)(product, x, y, count);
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
