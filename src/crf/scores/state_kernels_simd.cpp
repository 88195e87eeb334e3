#include <array>

#include "base/simd.h"
#include "crf/scores/state_kernels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "crf/scores/state_kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include "lattice/batched/tiles-inl.h"
#include "lattice/exact/rows-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {
namespace {

using namespace lattice::HWY_NAMESPACE;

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
  } else if (weights.padded != nullptr && weights.padded->has(row)) {
    add_multiple(value, weights.padded->view()[row.begin], rows.labels, scores);
  } else {
    for (auto [k, end] = row; k < end; ++k) scores[rows.cells[k]] += value * weights.values[k];
  }
}

constexpr std::size_t rows_at_once = 64;

/// Whether a row is padded, and how long a sparse one is, cannot be predicted. So the rows are
/// first dealt into two lists without a branch, and then the loads that miss the cache all overlap.
HWY_INLINE void add_listed_rows(const Potentials& potentials, const Observations& input,
                                Range occurrences, double* HWY_RESTRICT scores) {
  constexpr hn::CappedTag<std::uint32_t, 8> d32;
  const FeatureRows rows = potentials.rows();
  const PaddedRows::View padded_rows = potentials.weights().padded->view();
  const std::size_t padded_from = padded_rows.fewest_features();
  // NOLINTBEGIN(*-member-init): written before they are read.
  std::array<const double*, rows_at_once> padded;
  std::array<std::uint32_t, rows_at_once * PaddedRows::always_padded_from> singles;
  // NOLINTEND(*-member-init)
  std::size_t padded_count = 0;
  std::size_t single_count = 0;
  for (auto [i, end] = occurrences; i < end; ++i) {
    const Range row = states_of(rows, potentials.has_edges(), input.attributes[i]);
    if (row.size() == rows.labels || input.value(i) != 1) {
      add_row_multiple(potentials, row, input.value(i), scores);
      continue;
    }
    const std::size_t is_padded = row.size() >= padded_from ? 1 : 0;
    padded[padded_count] = padded_rows[row.begin & (0 - is_padded)];
    padded_count += is_padded;
    for (std::size_t j = 0; j < padded_from; j += hn::MaxLanes(d32)) {
      const auto features = hn::Add(hn::Set(d32, row.begin + j), hn::Iota(d32, 0));
      hn::StoreU(features, d32, &singles[single_count + j]);
    }
    single_count += row.size() & (is_padded - 1);
  }
  add_rows(padded.data(), padded_count, lattice::padded(rows.labels), scores);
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
  for (; weights.padded != nullptr && i < end; i += rows_at_once) {
    add_listed_rows(potentials, input, {i, std::min(end, i + rows_at_once)}, scores);
  }
  for (; i < end; ++i) {
    const Range row = states_of(rows, potentials.has_edges(), input.attributes[i]);
    add_row_multiple(potentials, row, input.value(i), scores);
  }
  for (std::uint32_t column = 0; const float value : input.dense_row(token)) {
    const std::uint32_t attribute = input.dense_attribute(column++);
    if (attribute != StringIndex::absent)
      add_row_multiple(potentials, state_features(rows, attribute), value, scores);
  }
  for (std::size_t y = 0; weights.scale != 1 && y < rows.labels; ++y) scores[y] *= weights.scale;
}

HWY_INLINE void add_row_counts(const FeatureRows& rows, Range row, double value,
                               const double* HWY_RESTRICT amounts, double* HWY_RESTRICT gradient) {
  if (row.size() == rows.labels) {
    add_multiple(value, amounts, rows.labels, gradient + row.begin);
  } else {
    for (auto [k, end] = row; k < end; ++k) gradient[k] += value * amounts[rows.cells[k]];
  }
}

void add_state_counts(const Potentials& potentials, const Observations& input, std::size_t token,
                      const double* HWY_RESTRICT amounts, double* HWY_RESTRICT gradient) {
  const FeatureRows rows = potentials.rows();
  for (auto [i, end] = input.occurrences_of(token); i < end; ++i) {
    add_row_counts(rows, states_of(rows, potentials.has_edges(), input.attributes[i]),
                   input.value(i), amounts, gradient);
  }
  for (std::uint32_t column = 0; const float value : input.dense_row(token)) {
    const std::uint32_t attribute = input.dense_attribute(column++);
    if (attribute != StringIndex::absent)
      add_row_counts(rows, state_features(rows, attribute), value, amounts, gradient);
  }
}

void add_dense_scores(const DenseRows& rows, const double* weights, std::size_t stride,
                      std::span<double> scores) {
  multiply(d, Product<double, float>{rows.values.data(), rows.width, 1, weights, scores.data(),
                                     scores.size() / stride, rows.width, stride, true});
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

const StateKernels* state_kernel_table() {
  static constexpr StateKernels table{add_state_scores, add_state_counts, add_dense_scores,
                                      add_codes};
  return &table;
}

}  // namespace
}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::crf {

HWY_EXPORT(state_kernel_table);

const StateKernels& state_kernels() {
  init_simd();
  return *HWY_DYNAMIC_DISPATCH(state_kernel_table)();
}

}  // namespace suitei::crf
#endif
