#include <array>
#include <cmath>

#include "base/simd.h"
#include "crf/scores/kernels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "crf/scores/kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {
namespace {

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

HWY_INLINE double lane_sum(Vector v) { return hn::GetLane(hn::SumOfLanes(d, v)); }
HWY_INLINE double lane_max(Vector v) { return hn::GetLane(hn::MaxOfLanes(d, v)); }

HWY_INLINE Vector flushed_exp(Vector x) {
  const Vector floor = hn::Set(d, -500);
  return hn::IfThenElseZero(hn::Gt(x, floor), hn::Exp(d, hn::Max(x, floor)));
}

HWY_INLINE void add_multiple(double factor, const double* HWY_RESTRICT from, std::size_t count,
                             double* HWY_RESTRICT to) {
  std::size_t j = 0;
  for (; j + lanes <= count; j += lanes) {
    // Not fused, so that a score is the same on every target.
    const Vector term = hn::Mul(hn::Set(d, factor), hn::LoadU(d, from + j));
    hn::StoreU(hn::Add(term, hn::LoadU(d, to + j)), d, to + j);
  }
  for (; j < count; ++j) to[j] += factor * from[j];
}

HWY_INLINE Range states_of(const FeatureRows& rows, bool has_edges, std::uint32_t attribute) {
  return has_edges ? state_features(rows, attribute) : rows.row(attribute);
}

/// Adds up rows of weights, each `width` vectors from `column` on, in registers.
template <std::size_t width = 8>
HWY_INLINE void add_rows(const double* const* rows, std::size_t count, std::size_t columns,
                         double* HWY_RESTRICT out, std::size_t column = 0) {
  for (; column + width * lanes <= columns; column += width * lanes) {
    Vector sums[width];  // NOLINT(*-avoid-c-arrays): std::array drops the vector's attributes.
    for (std::size_t k = 0; k < width; ++k) sums[k] = hn::LoadU(d, out + column + k * lanes);
    for (std::size_t n = 0; n < count; ++n) {
      HWY_UNROLL(8)
      for (std::size_t k = 0; k < width; ++k) {
        sums[k] = hn::Add(sums[k], hn::LoadU(d, rows[n] + column + k * lanes));
      }
    }
    for (std::size_t k = 0; k < width; ++k) hn::StoreU(sums[k], d, out + column + k * lanes);
  }
  if constexpr (narrower(width) > 0) add_rows<narrower(width)>(rows, count, columns, out, column);
}

HWY_INLINE void add_row_multiple(const Potentials& potentials, Range row, double value,
                                 double* HWY_RESTRICT scores) {
  const FeatureRows& rows = potentials.rows();
  const Weights& weights = potentials.weights();
  if (row.size() == rows.labels) {
    add_multiple(value, weights.values + row.begin, rows.labels, scores);
  } else if (weights.dense != nullptr && weights.dense->has(row)) {
    add_multiple(value, weights.dense->view()[row.begin], rows.labels, scores);
  } else {
    for (auto [k, end] = row; k < end; ++k) scores[rows.cells[k]] += value * weights.values[k];
  }
}

constexpr std::size_t rows_at_once = 64;

/// Whether a row is dense, and how long a sparse one is, cannot be predicted. So the rows are first
/// dealt into two lists without a branch, and then the loads that miss the cache all overlap.
HWY_INLINE void add_listed_rows(const Potentials& potentials, const Observations& input,
                                Range occurrences, double* HWY_RESTRICT scores) {
  constexpr hn::CappedTag<std::uint32_t, 8> d32;
  const FeatureRows rows = potentials.rows();
  const DenseRows::View dense_rows = potentials.weights().dense->view();
  const std::size_t dense_from = dense_rows.fewest_features();
  // NOLINTBEGIN(*-member-init): written before they are read.
  std::array<const double*, rows_at_once> dense;
  std::array<std::uint32_t, rows_at_once * DenseRows::always_dense_from> singles;
  // NOLINTEND(*-member-init)
  std::size_t dense_count = 0;
  std::size_t single_count = 0;
  for (auto [i, end] = occurrences; i < end; ++i) {
    const Range row = states_of(rows, potentials.has_edges(), input.attributes[i]);
    if (row.size() == rows.labels || input.value(i) != 1) {
      add_row_multiple(potentials, row, input.value(i), scores);
      continue;
    }
    const std::size_t is_dense = row.size() >= dense_from ? 1 : 0;
    dense[dense_count] = dense_rows[row.begin & (0 - is_dense)];
    dense_count += is_dense;
    for (std::size_t j = 0; j < dense_from; j += hn::MaxLanes(d32)) {
      const auto features = hn::Add(hn::Set(d32, row.begin + j), hn::Iota(d32, 0));
      hn::StoreU(features, d32, &singles[single_count + j]);
    }
    single_count += row.size() & (is_dense - 1);
  }
  add_rows(dense.data(), dense_count, padded(rows.labels), scores);
  const double* const weights = potentials.weights().values;
  for (const std::uint32_t k : std::span(singles).first(single_count)) {
    scores[rows.cells[k]] += weights[k];
  }
}

void add_state_scores(const Potentials& potentials, const Observations& input, std::size_t token,
                      double* HWY_RESTRICT scores) {
  const FeatureRows& rows = potentials.rows();
  const Weights& weights = potentials.weights();
  auto [i, end] = input.occurrences_of(token);
  for (; weights.dense != nullptr && i < end; i += rows_at_once) {
    add_listed_rows(potentials, input, {i, std::min(end, i + rows_at_once)}, scores);
  }
  for (; i < end; ++i) {
    const Range row = states_of(rows, potentials.has_edges(), input.attributes[i]);
    add_row_multiple(potentials, row, input.value(i), scores);
  }
  for (std::size_t y = 0; weights.scale != 1 && y < rows.labels; ++y) scores[y] *= weights.scale;
}

void add_state_counts(const Potentials& potentials, const Observations& input, std::size_t token,
                      const double* HWY_RESTRICT amounts, double* HWY_RESTRICT gradient) {
  const FeatureRows rows = potentials.rows();
  const std::size_t labels = rows.labels;
  const std::uint32_t* cells = rows.cells.data();
  for (auto [i, end] = input.occurrences_of(token); i < end; ++i) {
    const Range row = states_of(rows, potentials.has_edges(), input.attributes[i]);
    const double value = input.value(i);
    if (row.size() == labels) {
      add_multiple(value, amounts, labels, gradient + row.begin);
    } else {
      for (std::size_t k = row.begin; k < row.end; ++k) gradient[k] += value * amounts[cells[k]];
    }
  }
}

void add_codes(double factor, const std::int8_t* HWY_RESTRICT codes, std::size_t count,
               double* HWY_RESTRICT sums) {
  constexpr hn::Rebind<std::int8_t, Tag> d8;
  constexpr hn::Rebind<std::int32_t, Tag> d32;
  std::size_t j = 0;
  for (; j + lanes <= count; j += lanes) {
    const Vector code = hn::PromoteTo(d, hn::PromoteTo(d32, hn::LoadU(d8, codes + j)));
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), code, hn::LoadU(d, sums + j)), d, sums + j);
  }
  for (; j < count; ++j) sums[j] += factor * codes[j];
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
    const double bar = lane_max(assured);
    for (std::size_t i = 0; i < block.rows; ++i) {
      live[count] = i;
      count += in[i] + ceilings[i] >= bar ? 1 : 0;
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
  static constexpr LatticeKernels table{
      add_state_scores, add_state_counts, add_codes,    shift, add_and_shift, argmax,
      max_product,      sum_product,      exponentiate, emit,  step_back};
  return &table;
}

}  // namespace
}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::crf {

HWY_EXPORT(lattice_kernel_table);

const LatticeKernels& lattice_kernels() {
  init_simd();
  return *HWY_DYNAMIC_DISPATCH(lattice_kernel_table)();
}

}  // namespace suitei::crf
#endif
