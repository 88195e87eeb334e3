// From weights to a batch's label scores, through the lattice, and back to the gradient.

#include "crf/train/objective/batch_kernel.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "crf/train/objective/batch_kernel_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Reads SplitValues in the kernel's precision; without `Valued`, every value is 1.
template <class Real, bool Valued>
class ValueReader {
 public:
  explicit ValueReader(const SplitValues& values)
      : high_(values.high.data()), low_(values.low.empty() ? nullptr : values.low.data()) {}

  HWY_INLINE Real operator[](std::size_t i) const {
    if constexpr (!Valued) return 1;
    if (std::is_same_v<Real, float> || low_ == nullptr) return high_[i];
    return static_cast<Real>(high_[i]) + low_[i];
  }

  /// sum + value i * v
  template <class Tag>
  HWY_INLINE hn::Vec<Tag> add(Tag d, std::size_t i, hn::Vec<Tag> v, hn::Vec<Tag> sum) const {
    return Valued ? hn::MulAdd(hn::Set(d, (*this)[i]), v, sum) : hn::Add(v, sum);
  }

 private:
  const float* high_;
  const float* low_;
};

template <class Tag, bool Valued>
struct Scoring {
  using Real = hn::TFromD<Tag>;
  static constexpr Tag d{};
  static constexpr std::size_t lanes = hn::MaxLanes(d);

  /// Each slot's score starts from `padding`.
  static void gather(const Batches& all, const Batches::Batch& batch, const Real* weights,
                     const Real* padding, Real* scores) {
    gather_panels<4>(all, batch, weights, padding, scores, 0);
    for_each_single(all, batch, weights, scores,
                    [](Real value, const Real& weight, Real& score) { score += value * weight; });
  }

  static void scatter(const Batches& all, const Batches::Batch& batch, const Real* residuals,
                      Real* gradient) {
    scatter_panels<4>(all, batch, residuals, gradient, 0);
    for_each_single(all, batch, gradient, residuals,
                    [](Real value, Real& sum, const Real& residual) { sum += value * residual; });
  }

 private:
  template <class Local, class Cell, class Visit>
  static HWY_INLINE void for_each_single(const Batches& all, const Batches::Batch& batch,
                                         Local* locals, Cell* slots, Visit visit) {
    const ValueReader<Real, Valued> values(all.single_values);
    const std::uint32_t* const weight_at = all.single_weights.data();
    const std::uint16_t* const cell_at = all.single_cells.data();
    for (const Batches::Page page :
         std::span(all.pages).subspan(batch.pages.begin, batch.pages.size())) {
      Cell* const cells = slots + page.slot * all.stride;
#pragma GCC unroll 4
      for (std::size_t i = page.singles.begin; i < page.singles.end; ++i) {
        __builtin_prefetch(locals + weight_at[i + Batches::lookahead]);
        visit(values[i], locals[weight_at[i]], cells[cell_at[i]]);
      }
    }
  }

  template <std::size_t Vectors>
  static HWY_INLINE void prefetch_row(const Real* row) {
    SUITEI_UNROLL for (std::size_t i = 0; i < Vectors * lanes; i += 64 / sizeof(Real)) {
      __builtin_prefetch(row + i);
    }
  }

  static std::span<const Batches::DenseGroup> groups(const Batches& all,
                                                     const Batches::Batch& batch) {
    return std::span(all.dense_groups).subspan(batch.slots.begin, batch.slots.size());
  }

  /// Takes `Vectors` vectors of every row at a time, and leaves the rest to narrower panels.
  template <std::size_t Vectors>
  static void gather_panels(const Batches& all, const Batches::Batch& batch, const Real* weights,
                            const Real* padding, Real* scores, std::size_t column) {
    const ValueReader<Real, Valued> values(all.dense_values);
    const std::uint32_t* const rows = all.dense_rows.data();
    const std::size_t stride = all.stride;
    for (; column + Vectors * lanes <= stride; column += Vectors * lanes) {
      std::size_t i = batch.dense.begin;
      for (const Batches::DenseGroup group : groups(all, batch)) {
        std::array<hn::Vec<Tag>, Vectors> sums;
        SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
          sums[v] = hn::Load(d, padding + column + v * lanes);
        }
        for (const std::size_t end = i + group.rows; i < end; ++i) {
          prefetch_row<Vectors>(weights + column + rows[i + Batches::lookahead]);
          const Real* const row = weights + column + rows[i];
          SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
            sums[v] = values.add(d, i, hn::Load(d, row + v * lanes), sums[v]);
          }
        }
        SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
          hn::Store(sums[v], d, scores + group.slot * stride + column + v * lanes);
        }
      }
    }
    if constexpr (Vectors > 1) {
      gather_panels<Vectors - 1>(all, batch, weights, padding, scores, column);
    }
  }

  template <std::size_t Vectors>
  static void scatter_panels(const Batches& all, const Batches::Batch& batch, const Real* residuals,
                             Real* gradient, std::size_t column) {
    const ValueReader<Real, Valued> values(all.dense_values);
    const std::uint32_t* const rows = all.dense_rows.data();
    const std::size_t stride = all.stride;
    for (; column + Vectors * lanes <= stride; column += Vectors * lanes) {
      std::size_t i = batch.dense.begin;
      for (const Batches::DenseGroup group : groups(all, batch)) {
        std::array<hn::Vec<Tag>, Vectors> residual;
        SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
          residual[v] = hn::Load(d, residuals + group.slot * stride + column + v * lanes);
        }
        for (const std::size_t end = i + group.rows; i < end; ++i) {
          prefetch_row<Vectors>(gradient + column + rows[i + Batches::lookahead]);
          Real* const row = gradient + column + rows[i];
          SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
            hn::Store(values.add(d, i, residual[v], hn::Load(d, row + v * lanes)), d,
                      row + v * lanes);
          }
        }
      }
    }
    if constexpr (Vectors > 1) scatter_panels<Vectors - 1>(all, batch, residuals, gradient, column);
  }
};

/// Large scores lose absolute precision.
template <class Tag, class Real>
bool scores_are_moderate(Tag d, const Batches& all, const AlignedVector<Real>& weights) {
  constexpr double max_score = std::is_same_v<Real, float> ? 2e4 : 1e100;
  const auto bound = hn::Set(d, static_cast<Real>(max_score / std::max(1.0, all.largest_reach)));
  auto within = hn::Le(hn::Zero(d), bound);
  for (std::size_t i = 0; i < weights.size(); i += hn::MaxLanes(d)) {
    within = hn::And(within, hn::Le(hn::Abs(hn::Load(d, &weights[i])), bound));
  }
  return hn::AllTrue(d, within) && all.largest_reach < 1e30;
}

template <class Tag, class Real>
std::optional<double> run(Tag d, const Batches& all, KernelMemory<Real>& memory,
                          bool with_gradient) {
  using Lattice = lattice::Batch<Real>;
  if (!memory.paths) memory.paths = Lattice::make(all.labels, all.most_slots, all.most_width);
  Lattice& paths = *memory.paths;
  if (!scores_are_moderate(d, all, memory.weights) ||
      !paths.set_transitions(memory.weights.data())) {
    return std::nullopt;
  }
  AlignedVector<Real> padding(all.stride, Lattice::never);
  std::fill_n(padding.begin(), all.labels, 0);
  memory.gradient.assign(with_gradient ? memory.weights.size() : all.labels * all.stride, 0);
  const bool valued = !all.dense_values.high.empty() || !all.single_values.high.empty();
  const auto gather = valued ? Scoring<Tag, true>::gather : Scoring<Tag, false>::gather;
  const auto scatter = valued ? Scoring<Tag, true>::scatter : Scoring<Tag, false>::scatter;
  Real* const slots = paths.slots();
  double loss = 0;
  for (const Batches::Batch& batch : all.batches) {
    const auto widths = std::span(all.widths).subspan(batch.steps.begin, batch.steps.size());
    const std::uint16_t* const gold = &all.gold[batch.slots.begin];
    const double* const weights = &all.weights[batch.first_weight];
    gather(all, batch, memory.weights.data(), padding.data(), slots);
    const std::span<const Real> terms = paths.forward(widths, gold);
    double sum = 0;
    lattice::for_each_slot(widths, [&](std::size_t slot, std::size_t, std::size_t row) {
      sum += weights[row] * terms[slot];
    });
    loss += sum;
    if (!with_gradient) continue;
    paths.backward(widths, weights);
    lattice::for_each_slot(widths, [&](std::size_t slot, std::size_t, std::size_t row) {
      slots[slot * all.stride + gold[slot]] -= static_cast<Real>(weights[row]);
    });
    scatter(all, batch, slots, memory.gradient.data());
  }
  const std::span<const double> expected = paths.pair_counts();
  double gold_score = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double gold = all.gold_transitions[i];
    memory.gradient[i] = static_cast<Real>(expected[i] - gold);
    if (gold != 0) gold_score += gold * paths.transition(i);
  }
  return loss - gold_score;
}

std::optional<double> run_float(const Batches& all, KernelMemory<float>& memory,
                                bool with_gradient) {
  if (all.stride <= 8) return run(hn::CappedTag<float, 8>(), all, memory, with_gradient);
  return run(hn::ScalableTag<float>(), all, memory, with_gradient);
}

std::optional<double> run_double(const Batches& all, KernelMemory<double>& memory,
                                 bool with_gradient) {
  return run(hn::ScalableTag<double>(), all, memory, with_gradient);
}

}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::crf {

HWY_EXPORT(run_float);
HWY_EXPORT(run_double);

std::optional<double> run_kernel(const Batches& batches, KernelMemory<float>& memory,
                                 bool with_gradient) {
  const FlushSubnormals flush;
  return HWY_DYNAMIC_DISPATCH(run_float)(batches, memory, with_gradient);
}

std::optional<double> run_kernel(const Batches& batches, KernelMemory<double>& memory,
                                 bool with_gradient) {
  const FlushSubnormals flush;
  return HWY_DYNAMIC_DISPATCH(run_double)(batches, memory, with_gradient);
}

}  // namespace suitei::crf
#endif
