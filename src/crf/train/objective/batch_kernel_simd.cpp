#include "crf/train/objective/batch_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "crf/train/objective/batch_kernel_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "crf/train/objective/scoring-inl.h"
#include "crf/train/objective/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {

// Forward-backward on scaled probabilities. With M = exp(transitions - middle), emission factors
// e[t] = exp(score[t] - max score[t]), and * for the product by elements:
//
//   a[t] = (a[t-1] M) * e[t] / c[t]     c[t] makes a[t] sum to 1, so log Z = sum log c[t] + shifts
//   u[t] = e[t] * b[t] / c[t]           b[t-1] = M u[t], and the last b is the sequence's weight
//
// The marginals are a[t] * b[t], and P(y[t-1] = i, y[t] = j) = a[t-1][i] M[i][j] u[t][j]. M is the
// same at every t, so expected transition counts are M * (transpose(a) u): a third matrix product.
template <class Tag>
class BatchKernel {
  using Real = hn::TFromD<Tag>;
  using Vec = hn::Vec<Tag>;
  static constexpr Tag d{};
  static constexpr std::size_t lanes = hn::MaxLanes(d);
  static constexpr bool single = std::is_same_v<Real, float>;

  // A state that underflows can regain at most exp(2 * spread) on the others, which must leave it
  // negligible. Large scores lose absolute precision.
  static constexpr double max_spread = single ? 34 : 320;
  static constexpr double max_score = single ? 2e4 : 1e100;
  static constexpr Real lowest_exponent = single ? -87 : -706;

 public:
  BatchKernel(const Batches& all, KernelMemory<Real>& memory)
      : all_(all), memory_(memory), labels_(all.labels), stride_(all.stride) {
    const std::size_t matrix = labels_ * stride_;
    const std::size_t slots = all.most_slots * stride_;
    const std::size_t per_slot = round_up(all.most_slots, 16);
    memory.scratch.resize(3 * matrix + 3 * slots + (1 + all.most_width) * stride_ + 2 * per_slot);
    Real* next = memory.scratch.data();
    const auto take = [&](std::size_t count) { return std::exchange(next, next + count); };
    forward_matrix_ = take(matrix);
    backward_matrix_ = take(matrix);
    pair_sums_ = take(matrix);
    emissions_ = take(slots);
    alpha_ = take(slots);
    next_u_ = take(slots);
    beta_ = take(all.most_width * stride_);
    padding_ = take(stride_);
    inverse_sums_ = take(per_slot);
    margins_ = take(per_slot);
  }

  std::optional<double> run(bool with_gradient) {
    if (!scores_are_moderate() || !prepare_transitions()) return std::nullopt;
    std::fill(padding_ + labels_, padding_ + stride_, std::numeric_limits<Real>::lowest() / 2);
    memory_.gradient.assign(with_gradient ? memory_.weights.size() : labels_ * stride_, 0);
    memory_.transition_sums.assign(labels_ * stride_, 0);
    const bool valued = !all_.dense_values.high.empty() || !all_.single_values.high.empty();
    const auto gather = valued ? Scoring<Tag, true>::gather : Scoring<Tag, false>::gather;
    const auto scatter = valued ? Scoring<Tag, true>::scatter : Scoring<Tag, false>::scatter;
    double loss = 0;
    for (const Batches::Batch& batch : all_.batches) {
      gather(all_, batch, memory_.weights.data(), padding_, emissions_);
      exponentiate(batch);
      forward(batch);
      loss += state_loss(batch);
      if (!with_gradient) continue;
      backward(batch);
      count_transitions(batch.slots.size());
      scatter(all_, batch, emissions_, memory_.gradient.data());
    }
    return loss + finish_transitions();
  }

 private:
  [[nodiscard]] bool scores_are_moderate() const {
    const Vec bound = hn::Set(d, static_cast<Real>(max_score / std::max(1.0, all_.largest_reach)));
    auto within = hn::Le(hn::Zero(d), bound);
    for (std::size_t i = 0; i < memory_.weights.size(); i += lanes) {
      within = hn::And(within, hn::Le(hn::Abs(hn::Load(d, &memory_.weights[i])), bound));
    }
    return hn::AllTrue(d, within) && all_.largest_reach < 1e30;
  }

  /// A state regains at most one row's spread on the way in, and one column's on the way out.
  /// Among many labels those are well below the whole matrix's, as in a posterior draw.
  [[nodiscard]] bool lines_are_narrow() const {
    const auto spread = [&](std::size_t first, std::size_t step) {
      Real low = memory_.weights[first];
      Real high = low;
      for (std::size_t i = 1; i < labels_; ++i) {
        low = std::min(low, memory_.weights[first + i * step]);
        high = std::max(high, memory_.weights[first + i * step]);
      }
      return high - low;
    };
    Real of_rows = 0;
    Real of_columns = 0;
    for (std::size_t i = 0; i < labels_; ++i) {
      of_rows = std::max(of_rows, spread(i * stride_, 1));
      of_columns = std::max(of_columns, spread(i, stride_));
    }
    return of_rows + of_columns <= 2 * max_spread;
  }

  bool prepare_transitions() {
    const auto [low, high] =
        std::ranges::minmax(std::span(memory_.weights).first(labels_ * stride_));
    if (high - low > max_spread && (high - low > 1.4 * max_spread || !lines_are_narrow())) {
      return false;
    }
    const Real middle = (low + high) / 2;
    for (std::size_t i = 0; i < labels_; ++i) {
      for (std::size_t j = 0; j < labels_; ++j) {
        const Real factor = std::exp(memory_.weights[i * stride_ + j] - middle);
        forward_matrix_[i * stride_ + j] = backward_matrix_[j * stride_ + i] = factor;
      }
    }
    return true;
  }

  /// For x <= 0. In float: x = n log 2 + r, then a polynomial in r, and n goes into the exponent.
  static HWY_INLINE Vec exp_of_negative(Vec x) {
    x = hn::Max(x, hn::Set(d, lowest_exponent));
    if constexpr (single) {
      const hn::RebindToSigned<Tag> di;
      const Vec rounder = hn::Set(d, 0x1.8p23F);
      const Vec shifted = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<float>), rounder);
      const Vec r =
          hn::NegMulAdd(hn::Sub(shifted, rounder), hn::Set(d, std::numbers::ln2_v<float>), x);
      Vec sum = hn::Set(d, 1.0F / 720);
      SUITEI_UNROLL for (const float factorial : {120.0F, 24.0F, 6.0F, 2.0F, 1.0F, 1.0F}) {
        sum = hn::MulAdd(sum, r, hn::Set(d, 1 / factorial));
      }
      const auto exponent = hn::ShiftLeft<23>(hn::BitCast(di, shifted));
      return hn::BitCast(d, hn::Add(hn::BitCast(di, sum), exponent));
    } else {
      return hn::Exp(d, x);
    }
  }

  HWY_NOINLINE void exponentiate(const Batches::Batch& batch) {
    const std::size_t stride = stride_;
    const std::uint16_t* const gold = &all_.gold[batch.slots.begin];
    Real* const end = emissions_ + batch.slots.size() * stride;
    Real* margin = margins_;
    for (std::size_t slot = 0; slot < batch.slots.size(); ++slot) {
      Real* const row = emissions_ + slot * stride;
      Vec top = hn::Load(d, row);
      for (std::size_t j = lanes; j < stride; j += lanes) top = hn::Max(top, hn::Load(d, row + j));
      top = hn::MaxOfLanes(d, top);
      margin[slot] = hn::GetLane(top) - row[gold[slot]];
      for (std::size_t j = 0; j < stride; j += lanes) {
        hn::Store(hn::Sub(hn::Load(d, row + j), top), d, row + j);
      }
    }
    for (Real* at = emissions_; at < end; at += lanes) {
      hn::Store(exp_of_negative(hn::Load(d, at)), d, at);
    }
  }

  HWY_NOINLINE void forward(const Batches::Batch& batch) {
    const std::size_t stride = stride_;
    std::size_t slot = 0;
    for (std::size_t step = batch.steps.begin; step < batch.steps.end; ++step) {
      const std::size_t width = all_.widths[step];
      Real* alpha = alpha_ + slot * stride;
      if (slot == 0) {
        std::fill_n(alpha, width * stride, 1);
      } else {
        multiply(d, Product<Real>{alpha - all_.widths[step - 1] * stride, stride, 1,
                                  forward_matrix_, alpha, width, labels_, stride, false});
      }
      const Real* emission = emissions_ + slot * stride;
      Real* const inverse_sums = inverse_sums_;
      for (const std::size_t end = slot + width; slot < end; ++slot) {
        Vec sum = hn::Zero(d);
        for (std::size_t j = 0; j < stride; j += lanes) {
          sum = hn::MulAdd(hn::Load(d, alpha + j), hn::Load(d, emission + j), sum);
        }
        const Vec inverse = hn::Div(hn::Set(d, 1), hn::SumOfLanes(d, sum));
        inverse_sums[slot] = hn::GetLane(inverse);
        for (std::size_t j = 0; j < stride; j += lanes) {
          const Vec factor = hn::Mul(hn::Load(d, emission + j), inverse);
          hn::Store(hn::Mul(hn::Load(d, alpha + j), factor), d, alpha + j);
        }
        alpha += stride;
        emission += stride;
      }
    }
  }

  /// log Z less the gold labels' state scores, without the transitions' shift.
  double state_loss(const Batches::Batch& batch) {
    const std::size_t slots = batch.slots.size();
    std::fill(inverse_sums_ + slots, inverse_sums_ + round_up(slots, lanes), 1);
    for (std::size_t slot = 0; slot < slots; slot += lanes) {
      const Vec log = hn::Log(d, hn::LoadU(d, inverse_sums_ + slot));
      hn::StoreU(hn::Sub(hn::LoadU(d, margins_ + slot), log), d, margins_ + slot);
    }
    double loss = 0;
    for_each_slot(batch, [&](std::size_t slot, double weight) { loss += weight * margins_[slot]; });
    return loss;
  }

  /// Leaves u[t] in next_u_ at the slot of t - 1, and marginal minus gold in emissions_.
  HWY_NOINLINE void backward(const Batches::Batch& batch) {
    const std::size_t stride = stride_;
    const double* const weights = &all_.weights[batch.first_weight];
    std::size_t first = batch.slots.size();
    std::size_t continuing = 0;
    for (std::size_t step = batch.steps.end; step-- > batch.steps.begin;) {
      const std::size_t width = all_.widths[step];
      first -= width;
      Real* const next_u = next_u_ + first * stride;
      multiply(d, Product<Real>{next_u, stride, 1, backward_matrix_, beta_, continuing, labels_,
                                stride, false});
      for (std::size_t row = continuing; row < width; ++row) {
        std::fill_n(beta_ + row * stride, stride, static_cast<Real>(weights[row]));
        std::fill_n(next_u + row * stride, stride, 0);
      }
      // At the first step u has no use, and may overwrite b.
      Real* u = first == 0 ? beta_ : next_u - all_.widths[step - 1] * stride;
      const Real* beta = beta_;
      const Real* alpha = alpha_ + first * stride;
      Real* emission = emissions_ + first * stride;
      for (const Real inverse_sum : std::span(inverse_sums_ + first, width)) {
        const Vec inverse = hn::Set(d, inverse_sum);
        for (std::size_t j = 0; j < stride; j += lanes) {
          const Vec b = hn::Load(d, beta + j);
          hn::Store(hn::Mul(hn::Mul(hn::Load(d, emission + j), inverse), b), d, u + j);
          hn::Store(hn::Mul(hn::Load(d, alpha + j), b), d, emission + j);
        }
        u += stride;
        beta += stride;
        alpha += stride;
        emission += stride;
      }
      continuing = width;
    }
    const std::uint16_t* const gold = &all_.gold[batch.slots.begin];
    for_each_slot(batch, [&](std::size_t slot, double weight) {
      emissions_[slot * stride + gold[slot]] -= static_cast<Real>(weight);
    });
  }

  template <class Visit>
  HWY_INLINE void for_each_slot(const Batches::Batch& batch, Visit visit) const {
    std::size_t slot = 0;
    for (std::size_t step = batch.steps.begin; step < batch.steps.end; ++step) {
      for (const double weight : std::span(&all_.weights[batch.first_weight], all_.widths[step])) {
        visit(slot++, weight);
      }
    }
  }

  void count_transitions(std::size_t slots) {
    constexpr std::size_t cached_slots = 128;
    constexpr std::size_t slots_summed_in_real = 2048;
    for (std::size_t first = 0; first < slots; first += cached_slots) {
      const std::size_t depth = std::min(cached_slots, slots - first);
      multiply(d, Product<Real>{alpha_ + first * stride_, 1, stride_, next_u_ + first * stride_,
                                pair_sums_, labels_, depth, stride_, true});
      if ((unflushed_slots_ += depth) >= slots_summed_in_real) flush_pair_sums();
    }
  }

  void flush_pair_sums() {
    for (std::size_t i = 0; i < labels_ * stride_; ++i) memory_.transition_sums[i] += pair_sums_[i];
    std::fill_n(pair_sums_, labels_ * stride_, 0);
    unflushed_slots_ = 0;
  }

  /// Writes the transitions' gradient, and returns their part of the loss.
  double finish_transitions() {
    flush_pair_sums();
    double loss = 0;
    for (std::size_t i = 0; i < labels_ * stride_; ++i) {
      const double gold = all_.gold_transitions[i];
      memory_.gradient[i] =
          static_cast<Real>(memory_.transition_sums[i] * forward_matrix_[i] - gold);
      // The rounded factor, so that its error cancels against that in log Z.
      if (gold != 0) loss -= gold * std::log(double{forward_matrix_[i]});
    }
    return loss;
  }

  const Batches& all_;
  KernelMemory<Real>& memory_;
  std::size_t labels_;
  std::size_t stride_;
  std::size_t unflushed_slots_ = 0;
  /// M, its transpose and transpose(a) u, each labels x stride.
  Real *forward_matrix_, *backward_matrix_, *pair_sums_;
  /// A row for each slot; beta_ holds one step only.
  Real *emissions_, *alpha_, *next_u_, *beta_;
  /// 0 for a label, and far below any score for the rest of a row.
  Real* padding_;
  /// By slot: 1 / c, and the top score less the gold label's.
  Real *inverse_sums_, *margins_;
};

/// Up to 8 labels fit half of an AVX-512 vector.
constexpr std::size_t narrow_lanes = 8;

std::size_t float_lanes(std::size_t labels) {
  const std::size_t lanes = hn::MaxLanes(hn::ScalableTag<float>());
  return labels <= narrow_lanes ? std::min(lanes, narrow_lanes) : lanes;
}

std::optional<double> run_float(const Batches& batches, KernelMemory<float>& memory,
                                bool with_gradient) {
  if (batches.labels <= narrow_lanes) {
    return BatchKernel<hn::CappedTag<float, narrow_lanes>>(batches, memory).run(with_gradient);
  }
  return BatchKernel<hn::ScalableTag<float>>(batches, memory).run(with_gradient);
}

std::optional<double> run_double(const Batches& batches, KernelMemory<double>& memory,
                                 bool with_gradient) {
  return BatchKernel<hn::ScalableTag<double>>(batches, memory).run(with_gradient);
}

}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::crf {

HWY_EXPORT(float_lanes);
HWY_EXPORT(run_float);
HWY_EXPORT(run_double);

std::size_t kernel_lanes(std::size_t labels) {
  init_simd();
  return HWY_DYNAMIC_DISPATCH(float_lanes)(labels);
}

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
