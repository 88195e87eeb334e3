#include "lattice/batched/batch.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <type_traits>
#include <utility>

#include "base/memory.h"
#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lattice/batched/batch_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "lattice/batched/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::lattice::HWY_NAMESPACE {

// Forward-backward on scaled probabilities. With M = exp(transitions - middle), emission factors
// e[t] = exp(score[t] - max score[t]), and * for the product by elements:
//
//   a[t] = (a[t-1] M) * e[t] / c[t]     c[t] makes a[t] sum to 1, so log Z = sum log c[t] + shifts
//   u[t] = e[t] * b[t] / c[t]           b[t-1] = M u[t], and the last b is the sequence's weight
//
// The marginals are a[t] * b[t], and P(y[t-1] = i, y[t] = j) = a[t-1][i] M[i][j] u[t][j]. M is the
// same at every t, so expected transition counts are M * (transpose(a) u): a third matrix product.
template <class Tag>
class BatchKernel final : public Batch<hn::TFromD<Tag>> {
  using Real = hn::TFromD<Tag>;
  using Vec = hn::Vec<Tag>;
  using Widths = std::span<const std::uint32_t>;
  static constexpr Tag d{};
  static constexpr std::size_t lanes = hn::MaxLanes(d);
  static constexpr bool single = std::is_same_v<Real, float>;

  // A state that underflows can regain at most exp(2 * spread) on the others, which must leave it
  // negligible.
  static constexpr double max_spread = single ? 34 : 320;
  static constexpr Real lowest_exponent = single ? -87 : -706;

 public:
  BatchKernel(std::size_t labels, std::size_t most_slots, std::size_t most_width)
      : labels_(labels),
        stride_(round_up(labels, batch_lanes(labels))),
        pair_counts_(labels * stride_),
        memory_((3 * labels + 3 * most_slots + most_width) * stride_ +
                2 * round_up(most_slots, 16)) {
    const std::size_t matrix = labels_ * stride_;
    const std::size_t slots = most_slots * stride_;
    const std::size_t per_slot = round_up(most_slots, 16);
    Real* next = memory_.data();
    const auto take = [&](std::size_t count) { return std::exchange(next, next + count); };
    forward_matrix_ = take(matrix);
    backward_matrix_ = take(matrix);
    pair_sums_ = take(matrix);
    beta_ = take(most_width * stride_);
    std::fill(memory_.data(), next, 0);
    emissions_ = take(slots);
    alpha_ = take(slots);
    next_u_ = take(slots);
    inverse_sums_ = take(per_slot);
    margins_ = take(per_slot);
  }

  bool set_transitions(const Real* scores) override {
    const auto [low, high] = std::ranges::minmax(std::span(scores, labels_ * stride_));
    if (high - low > max_spread && (high - low > 1.4 * max_spread || !lines_are_narrow(scores))) {
      return false;
    }
    middle_ = (low + high) / 2;
    for (std::size_t i = 0; i < labels_; ++i) {
      for (std::size_t j = 0; j < labels_; ++j) {
        const Real factor = std::exp(scores[i * stride_ + j] - middle_);
        forward_matrix_[i * stride_ + j] = backward_matrix_[j * stride_ + i] = factor;
      }
    }
    flush_pair_sums();
    std::ranges::fill(pair_counts_, 0);
    return true;
  }

  [[nodiscard]] double transition(std::size_t cell) const override {
    return std::log(double{forward_matrix_[cell]});
  }
  [[nodiscard]] double shift() const override { return middle_; }

  bool prepare(VaryingSteps<Real>& steps) const override {
    const std::size_t size = labels_ * stride_;
    steps.factors.resize(steps.scores.size());
    steps.sums.assign(steps.scores.size(), 0);
    for (std::size_t first = 0; first < steps.scores.size(); first += size) {
      Real* const scores = &steps.scores[first];
      Vec low = hn::Load(d, scores);
      Vec high = low;
      for (std::size_t i = lanes; i < size; i += lanes) {
        low = hn::Min(low, hn::Load(d, scores + i));
        high = hn::Max(high, hn::Load(d, scores + i));
      }
      high = hn::MaxOfLanes(d, high);
      if (hn::GetLane(hn::Sub(high, hn::MinOfLanes(d, low))) > max_spread) return false;
      Real* const factors = &steps.factors[first];
      for (std::size_t i = 0; i < size; i += lanes) {
        const Vec shifted = hn::Sub(hn::Load(d, scores + i), high);
        hn::Store(shifted, d, scores + i);
        hn::Store(exp_of_negative(shifted), d, factors + i);
      }
    }
    return true;
  }

  Real* slots() override { return emissions_; }

  std::span<const Real> forward(Widths widths, const std::uint16_t* reference,
                                VaryingSteps<Real>* steps) override {
    steps_ = steps;
    slots_ = std::accumulate(widths.begin(), widths.end(), std::size_t{0});
    exponentiate(reference);
    run_forward(widths);
    std::fill(inverse_sums_ + slots_, inverse_sums_ + round_up(slots_, lanes), 1);
    std::fill(margins_ + slots_, margins_ + round_up(slots_, lanes), 0);
    for (std::size_t slot = 0; slot < slots_; slot += lanes) {
      const Vec log = hn::Log(d, hn::LoadU(d, inverse_sums_ + slot));
      hn::StoreU(hn::Sub(hn::LoadU(d, margins_ + slot), log), d, margins_ + slot);
    }
    return {margins_, slots_};
  }

  void backward(Widths widths, const double* weights) override {
    run_backward(widths, weights);
    if (steps_ == nullptr) count_transitions();
  }

  std::span<const double> pair_counts() override {
    flush_pair_sums();
    for (std::size_t i = 0; i < labels_ * stride_; ++i) pair_counts_[i] *= forward_matrix_[i];
    return pair_counts_;
  }

 private:
  /// A state regains at most one row's spread on the way in, and one column's on the way out.
  /// Among many labels those are well below the whole matrix's, as in a posterior draw.
  [[nodiscard]] bool lines_are_narrow(const Real* scores) const {
    const auto spread = [&](std::size_t first, std::size_t step) {
      Real low = scores[first];
      Real high = low;
      for (std::size_t i = 1; i < labels_; ++i) {
        low = std::min(low, scores[first + i * step]);
        high = std::max(high, scores[first + i * step]);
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

  /// For x from `lowest_exponent` to 0. In float: x = n log 2 + r, then a polynomial in r, and n
  /// goes into the exponent.
  static HWY_INLINE Vec exp_of_negative(Vec x) {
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
      return hn::Exp(d, hn::Max(x, hn::Set(d, lowest_exponent)));
    }
  }

  HWY_NOINLINE void exponentiate(const std::uint16_t* reference) {
    const std::size_t stride = stride_;
    Real* const end = emissions_ + slots_ * stride;
    Real* margin = margins_;
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      Real* const row = emissions_ + slot * stride;
      Vec top = hn::Load(d, row);
      for (std::size_t j = lanes; j < stride; j += lanes) top = hn::Max(top, hn::Load(d, row + j));
      top = hn::MaxOfLanes(d, top);
      margin[slot] = hn::GetLane(top) - row[reference[slot]];
      for (std::size_t j = 0; j < stride; j += lanes) {
        hn::Store(hn::Sub(hn::Load(d, row + j), top), d, row + j);
      }
    }
    for (Real* at = emissions_; at < end; at += lanes) {
      const Vec x = hn::Load(d, at);
      hn::Store(hn::IfThenElseZero(hn::Gt(x, hn::Set(d, lowest_exponent)), exp_of_negative(x)), d,
                at);
    }
  }

  HWY_NOINLINE void run_forward(Widths widths) {
    const std::size_t stride = stride_;
    std::size_t slot = 0;
    for (std::size_t step = 0; step < widths.size(); ++step) {
      const std::size_t width = widths[step];
      Real* alpha = alpha_ + slot * stride;
      if (slot == 0) {
        std::fill_n(alpha, width * stride, 1);
      } else if (steps_ != nullptr) {
        for (std::size_t row = 0; row < width; ++row) {
          Real* const out = alpha + row * stride;
          multiply(d, Product<Real>{out - widths[step - 1] * stride, stride, 1,
                                    &steps_->factors[matrix_at(slot + row)], out, 1, labels_,
                                    stride, false});
        }
      } else {
        multiply(d, Product<Real>{alpha - widths[step - 1] * stride, stride, 1, forward_matrix_,
                                  alpha, width, labels_, stride, false});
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

  [[nodiscard]] std::size_t matrix_at(std::size_t slot) const {
    return steps_->matrix_of[slot] * labels_ * stride_;
  }

  /// b = M u for one slot whose next step has a matrix of its own, which also gets its pairs.
  HWY_INLINE void step_back(std::size_t slot, std::size_t matrix, Real* HWY_RESTRICT beta) {
    const std::size_t stride = stride_;
    const Real* const u = next_u_ + slot * stride;
    const Real* factors = &steps_->factors[matrix];
    Real* sums = &steps_->sums[matrix];
    for (const Real alpha : std::span(alpha_ + slot * stride, labels_)) {
      Vec total = hn::Zero(d);
      for (std::size_t j = 0; j < stride; j += lanes) {
        const Vec next = hn::Load(d, u + j);
        total = hn::MulAdd(hn::Load(d, factors + j), next, total);
        hn::Store(hn::MulAdd(hn::Set(d, alpha), next, hn::Load(d, sums + j)), d, sums + j);
      }
      *beta++ = hn::GetLane(hn::SumOfLanes(d, total));
      factors += stride;
      sums += stride;
    }
  }

  /// Leaves u[t] in next_u_ at the slot of t - 1, and the marginals in emissions_.
  HWY_NOINLINE void run_backward(Widths widths, const double* weights) {
    const std::size_t stride = stride_;
    std::size_t first = slots_;
    std::size_t continuing = 0;
    for (std::size_t step = widths.size(); step-- > 0;) {
      const std::size_t width = widths[step];
      first -= width;
      Real* const next_u = next_u_ + first * stride;
      if (steps_ == nullptr) {
        multiply(d, Product<Real>{next_u, stride, 1, backward_matrix_, beta_, continuing, labels_,
                                  stride, false});
      } else {
        for (std::size_t row = 0; row < continuing; ++row) {
          step_back(first + row, matrix_at(first + width + row), beta_ + row * stride);
        }
      }
      for (std::size_t row = continuing; row < width; ++row) {
        std::fill_n(beta_ + row * stride, stride, static_cast<Real>(weights[row]));
        std::fill_n(next_u + row * stride, stride, 0);
      }
      // At the first step u has no use, and may overwrite b.
      Real* u = first == 0 ? beta_ : next_u - widths[step - 1] * stride;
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
  }

  void count_transitions() {
    constexpr std::size_t cached_slots = 128;
    constexpr std::size_t slots_summed_in_real = 2048;
    for (std::size_t first = 0; first < slots_; first += cached_slots) {
      const std::size_t depth = std::min(cached_slots, slots_ - first);
      multiply(d, Product<Real>{alpha_ + first * stride_, 1, stride_, next_u_ + first * stride_,
                                pair_sums_, labels_, depth, stride_, true});
      if ((unflushed_slots_ += depth) >= slots_summed_in_real) flush_pair_sums();
    }
  }

  void flush_pair_sums() {
    for (std::size_t i = 0; i < labels_ * stride_; ++i) pair_counts_[i] += pair_sums_[i];
    std::fill_n(pair_sums_, labels_ * stride_, 0);
    unflushed_slots_ = 0;
  }

  std::size_t labels_;
  std::size_t stride_;
  std::size_t slots_ = 0;
  std::size_t unflushed_slots_ = 0;
  VaryingSteps<Real>* steps_ = nullptr;
  Real middle_ = 0;
  AlignedVector<double> pair_counts_;
  Buffer<Real> memory_;
  /// M, its transpose and transpose(a) u, each labels x stride.
  Real *forward_matrix_, *backward_matrix_, *pair_sums_;
  /// A row for each slot; beta_ holds one step only.
  Real *emissions_, *alpha_, *next_u_, *beta_;
  /// By slot: 1 / c, and the top score less the reference label's.
  Real *inverse_sums_, *margins_;
};

/// Up to 8 labels fit half of an AVX-512 vector.
constexpr std::size_t narrow_lanes = 8;

std::size_t float_lanes(std::size_t labels) {
  const std::size_t lanes = hn::MaxLanes(hn::ScalableTag<float>());
  return labels <= narrow_lanes ? std::min(lanes, narrow_lanes) : lanes;
}

Batch<float>* new_float(std::size_t labels, std::size_t slots, std::size_t width) {
  if (labels > narrow_lanes) return new BatchKernel<hn::ScalableTag<float>>(labels, slots, width);
  return new BatchKernel<hn::CappedTag<float, narrow_lanes>>(labels, slots, width);
}

Batch<double>* new_double(std::size_t labels, std::size_t slots, std::size_t width) {
  return new BatchKernel<hn::ScalableTag<double>>(labels, slots, width);
}

}  // namespace suitei::lattice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::lattice {

HWY_EXPORT(float_lanes);
HWY_EXPORT(new_float);
HWY_EXPORT(new_double);

std::size_t batch_lanes(std::size_t labels) {
  init_simd();
  return HWY_DYNAMIC_DISPATCH(float_lanes)(labels);
}

template <class Real>
std::unique_ptr<Batch<Real>> Batch<Real>::make(std::size_t labels, std::size_t most_slots,
                                               std::size_t most_width) {
  init_simd();
  if constexpr (std::is_same_v<Real, float>) {
    return std::unique_ptr<Batch>(HWY_DYNAMIC_DISPATCH(new_float)(labels, most_slots, most_width));
  } else {
    return std::unique_ptr<Batch>(HWY_DYNAMIC_DISPATCH(new_double)(labels, most_slots, most_width));
  }
}

template class Batch<float>;
template class Batch<double>;

}  // namespace suitei::lattice
#endif
