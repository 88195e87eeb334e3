#include "crf/train/objective/batch_kernel.h"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "crf/train/objective/batch_kernel_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "crf/train/objective/scoring-inl.h"
#include "lattice/batched/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace suitei::crf::HWY_NAMESPACE {

/// Takes batches from the weights to their scores, through the lattice, and back to the sink.
template <class Tag, bool Descends>
class Pass {
  using Real = hn::TFromD<Tag>;
  using Paths = lattice::Batch<Real>;
  using DenseProduct = lattice::HWY_NAMESPACE::Product<Real, float>;
  using Out = Sink<Real, Descends>;
  using Widths = std::span<const std::uint32_t>;
  static constexpr Tag d{};

 public:
  Pass(const Batches& all, KernelMemory<Real>& memory, bool with_gradient)
      : all_(all),
        memory_(memory),
        sink_{(Descends ? memory.weights : memory.gradient).data(), memory.gradient.data()},
        with_gradient_(with_gradient),
        has_snapshot_(Descends && !memory.snapshot.empty()),
        valued_(!all.padded_values.high.empty() || !all.single_values.high.empty()),
        padding_(all.stride, Paths::never),
        gold_pairs_(all.labels * all.stride),
        varying_slopes_(gold_pairs_.size()),
        step_slopes_(gold_pairs_.size()) {
    std::fill_n(padding_.begin(), all.labels, 0);
    if (!Descends) std::ranges::copy(all.gold_pairs, gold_pairs_.begin());
    if (!memory.paths) memory.paths = Paths::make(all.labels, all.most_slots, all.most_width);
    has_targets_ = has_snapshot_ || !all.candidates.empty();
    if (!memory.targets && has_targets_) {
      memory.targets = Paths::make(all.labels, all.most_slots, all.most_width);
    }
  }

  [[nodiscard]] double loss() const { return loss_; }

  /// Large scores lose absolute precision.
  [[nodiscard]] bool scores_are_moderate() const {
    constexpr double max_score = std::is_same_v<Real, float> ? 2e4 : 1e100;
    const auto bound =
        hn::Set(d, static_cast<Real>(max_score / std::max(1.0, all_.largest_value_sum)));
    auto within = hn::Le(hn::Zero(d), bound);
    for (std::size_t i = 0; i < memory_.weights.size(); i += hn::MaxLanes(d)) {
      within = hn::And(within, hn::Le(hn::Abs(hn::Load(d, &memory_.weights[i])), bound));
    }
    return hn::AllTrue(d, within) && all_.largest_value_sum < 1e30;
  }

  /// The plain transitions are read here, and get their derivatives in finish().
  [[nodiscard]] bool start() {
    const Real* const plain = memory_.weights.data();
    return memory_.paths->set_transitions(plain) &&
           (!has_targets_ ||
            memory_.targets->set_transitions(has_snapshot_ ? memory_.snapshot.data() : plain));
  }

  [[nodiscard]] bool add(const Batches::Batch& batch) {
    const Widths widths = Widths(all_.widths).subspan(batch.steps.begin, batch.steps.size());
    weights_.resize(widths.front());
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      // One step for a sequence whose weight is in the hundreds would overshoot.
      const double weight = all_.weights[batch.first_weight + row];
      weights_[row] = Descends ? std::min(weight, 4.0) : weight;
    }
    steps_ = batch.matrices.size() > 0 ? &memory_.steps : nullptr;
    if (steps_ != nullptr && !score_steps(batch)) return false;
    Real* const slots = memory_.paths->slots();
    score_slots(batch, memory_.weights.data(), slots);
    if (has_snapshot_) score_slots(batch, memory_.snapshot.data(), memory_.targets->slots());
    const bool is_partial = batch.candidates.size() > 0;
    if (is_partial) score_targets(batch);
    sum_paths(*memory_.paths, batch, widths);
    is_partial || has_snapshot_ ? subtract_targets(batch, widths) : subtract_gold(batch, widths);
    if (!with_gradient_) return true;
    const auto scatter = [&](auto sink) {
      valued_ ? Scoring<Tag, true>::scatter(all_, batch, slots, sink)
              : Scoring<Tag, false>::scatter(all_, batch, slots, sink);
    };
    has_snapshot_ ? scatter(Sink<Real, Descends, Descends>{sink_.sums, sink_.rates,
                                                           memory_.correction.data()})
                  : scatter(sink_);
    if (all_.dense.width > 0) scatter_dense(batch, slots);
    slots_ += batch.slots.size();
    if (steps_ != nullptr) scatter_steps(batch);
    return true;
  }

  void finish() {
    const std::span<const double> expected = memory_.paths->pair_counts();
    const auto agreed = has_targets_ ? memory_.targets->pair_counts() : std::span<const double>();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double gold = std::exchange(gold_pairs_[i], 0);
      if (gold != 0) loss_ -= gold * memory_.paths->transition(i);
      const double others = std::exchange(varying_slopes_[i], 0) + (agreed.empty() ? 0 : agreed[i]);
      if (with_gradient_) sink_.add(i, static_cast<Real>(expected[i] - gold + others));
      if (has_snapshot_) sink_.sums[i] += static_cast<Real>(slots_) * memory_.correction[i];
    }
    slots_ = 0;
  }

 private:
  /// Calls `visit(first slot, slots, their dense rows)`. Rows of bytes become floats a few at a
  /// time, so that those stay in the cache.
  template <class Visit>
  void for_dense_rows(const Batches::Batch& batch, Visit visit) {
    const DenseRows& dense = all_.dense;
    const std::size_t offset = batch.slots.begin * dense.width;
    if (dense.codes.empty()) return visit(0, batch.slots.size(), &dense.values[offset]);
    constexpr std::size_t slots_at_once = 32;
    constexpr hn::ScalableTag<float> df;
    constexpr hn::Rebind<std::int32_t, decltype(df)> d32;
    constexpr hn::Rebind<std::int8_t, decltype(df)> d8;
    decoded_.resize(slots_at_once * dense.width);
    float* HWY_RESTRICT const out = decoded_.data();
    for (std::size_t first = 0; first < batch.slots.size(); first += slots_at_once) {
      const std::size_t slots = std::min(slots_at_once, batch.slots.size() - first);
      const std::int8_t* const codes = &dense.codes[offset + first * dense.width];
      const std::size_t count = slots * dense.width;
      std::size_t i = 0;
      for (; i + hn::MaxLanes(df) <= count; i += hn::MaxLanes(df)) {
        const auto code = hn::ConvertTo(df, hn::PromoteTo(d32, hn::LoadU(d8, codes + i)));
        hn::Store(hn::Mul(code, hn::Set(df, DenseRows::step)), df, out + i);
      }
      for (; i < count; ++i) out[i] = DenseRows::step * static_cast<float>(codes[i]);
      visit(first, slots, out);
    }
  }

  void score_slots(const Batches::Batch& batch, const Real* weights, Real* scores) {
    const auto gather = valued_ ? Scoring<Tag, true>::gather : Scoring<Tag, false>::gather;
    gather(all_, batch, weights, padding_.data(), scores);
    const std::size_t width = all_.dense.width;
    if (width == 0) return;
    for_dense_rows(batch, [&](std::size_t first, std::size_t slots, const float* rows) {
      multiply(d, DenseProduct{rows, width, 1, weights + first_dense(),
                               scores + first * all_.stride, slots, width, all_.stride, true});
    });
  }

  /// The gradient of the dense rows' weights is transpose(rows) * residuals.
  void scatter_dense(const Batches::Batch& batch, const Real* residuals) {
    const std::size_t width = all_.dense.width;
    dense_slopes_.resize(width * all_.stride);
    for_dense_rows(batch, [&](std::size_t first, std::size_t slots, const float* rows) {
      multiply(d, DenseProduct{rows, 1, width, residuals + first * all_.stride,
                               dense_slopes_.data(), width, slots, all_.stride, first > 0});
    });
    const auto slots = static_cast<Real>(batch.slots.size());
    for (std::size_t i = first_dense(); const Real slope : dense_slopes_) {
      if (has_snapshot_) sink_.sums[i] += slots * memory_.correction[i];
      sink_.add(i++, slope);
    }
  }

  /// Where the dense rows' weights begin in the thread's copy.
  [[nodiscard]] std::size_t first_dense() const { return all_.labels * all_.stride; }

  void sum_paths(Paths& paths, const Batches::Batch& batch, Widths widths) {
    const Real* const terms = paths.forward(widths, &all_.gold[batch.slots.begin], steps_).data();
    sums_.assign(weights_.size(), 0);
    double* const sums = sums_.data();
    lattice::for_each_slot(
        widths, [=](std::size_t slot, std::size_t, std::size_t row) { sums[row] += terms[slot]; });
    loss_ += std::inner_product(sums_.begin(), sums_.end(), weights_.begin(), 0.0);
    if (with_gradient_) paths.backward(widths, weights_.data());
  }

  void subtract_gold(const Batches::Batch& batch, Widths widths) {
    const std::size_t stride = all_.stride;
    const std::uint16_t* const gold = &all_.gold[batch.slots.begin];
    Real* const slots = memory_.paths->slots();
    const double* const weights = weights_.data();
    lattice::for_each_slot(widths, [=](std::size_t slot, std::size_t, std::size_t row) {
      slots[slot * stride + gold[slot]] -= static_cast<Real>(weights[row]);
    });
    if (!Descends && steps_ == nullptr) return;
    lattice::for_each_slot(widths, [&](std::size_t slot, std::size_t step, std::size_t row) {
      const double weight = weights[row];
      if (step == 0) return;
      const std::size_t pair = gold[slot - widths[step - 1]] * stride + gold[slot];
      if (steps_ == nullptr) {
        gold_pairs_[pair] += weight;
      } else {
        const std::size_t cell = steps_->matrix_of[slot] * gold_pairs_.size() + pair;
        loss_ -= weight * steps_->scores[cell];
        steps_->sums[cell] -= static_cast<Real>(weight) / steps_->factors[cell];
      }
    });
  }

  void score_targets(const Batches::Batch& batch) {
    const std::size_t stride = all_.stride;
    const Real* const from = memory_.paths->slots();
    Real* const to = memory_.targets->slots();
    std::fill_n(to, batch.slots.size() * stride, Paths::never);
    for (std::size_t slot = 0; slot < batch.slots.size(); ++slot) {
      const std::size_t cell = slot * stride + all_.gold[batch.slots.begin + slot];
      to[cell] = from[cell];
    }
    for (const auto [slot, label] :
         std::span(all_.candidates).subspan(batch.candidates.begin, batch.candidates.size())) {
      const bool is_any = label == Batches::Candidate::any;
      const std::size_t cell = slot * stride + (is_any ? 0 : label);
      std::copy_n(from + cell, is_any ? stride : 1, to + cell);
    }
  }

  void subtract_targets(const Batches::Batch& batch, Widths widths) {
    for (double& weight : weights_) weight = -weight;
    sum_paths(*memory_.targets, batch, widths);
    Real* const slots = memory_.paths->slots();
    const Real* const agreed = memory_.targets->slots();
    for (std::size_t i = 0, end = batch.slots.size() * all_.stride; i < end; ++i)
      slots[i] += agreed[i];
  }

  /// Calls `visit(local weight, cell, value)` for the features of one of a batch's matrices.
  template <class Visit>
  void for_each_edge(std::size_t matrix, Visit visit) const {
    for (auto [r, end] = all_.matrices[matrix]; r < end; ++r) {
      const Batches::EdgeRun run = all_.edge_runs[r];
      const std::uint16_t* const cells = &all_.edge_cells[run.first_cell];
      for (std::size_t k = 0; k < run.size; ++k)
        visit(run.local + k, cells[k], static_cast<Real>(run.value));
    }
  }

  bool score_steps(const Batches::Batch& batch) {
    const std::size_t size = gold_pairs_.size();
    const Real* const weights = memory_.weights.data();
    steps_->matrix_of = &all_.matrix_of[batch.first_matrix_of];
    steps_->scores.resize(batch.matrices.size() * size);
    for (std::size_t m = 0; m < batch.matrices.size(); ++m) {
      Real* const scores = &steps_->scores[m * size];
      std::copy_n(weights, size, scores);
      for_each_edge(batch.matrices.begin + m, [=](std::size_t i, std::size_t cell, Real value) {
        scores[cell] += value * weights[i];
      });
    }
    return memory_.paths->prepare(*steps_);
  }

  void scatter_steps(const Batches::Batch& batch) {
    const std::size_t size = gold_pairs_.size();
    std::ranges::fill(step_slopes_, 0);
    for (std::size_t m = 0; m < batch.matrices.size(); ++m) {
      Real* const slopes = &steps_->sums[m * size];
      const Real* const factors = &steps_->factors[m * size];
      Real* const total = step_slopes_.data();
      for (std::size_t i = 0; i < size; ++i) total[i] += slopes[i] *= factors[i];
      for_each_edge(batch.matrices.begin + m,
                    [=, sink = sink_](std::size_t i, std::size_t cell, Real value) {
                      sink.add(i, value * slopes[cell]);
                    });
    }
    for (std::size_t i = 0; i < size; ++i) varying_slopes_[i] += step_slopes_[i];
  }

  const Batches& all_;
  KernelMemory<Real>& memory_;
  Out sink_;
  bool with_gradient_;
  bool has_snapshot_;
  bool valued_;
  bool has_targets_;
  double loss_ = 0;
  /// Since start().
  std::size_t slots_ = 0;
  AlignedVector<Real> padding_;
  /// By plain transition, since start(): its gold count, and its slope in batches with matrices.
  std::vector<double> gold_pairs_, varying_slopes_;

  // Of the present batch.
  std::vector<double> weights_, sums_;
  lattice::VaryingSteps<Real>* steps_ = nullptr;
  std::vector<Real> step_slopes_;
  AlignedVector<Real> dense_slopes_;
  AlignedVector<float> decoded_;
};

template <class Tag, class Real>
std::optional<double> evaluate(const Batches& all, KernelMemory<Real>& memory, bool with_gradient) {
  memory.gradient.assign(with_gradient ? memory.weights.size() : 0, 0);
  Pass<Tag, false> pass(all, memory, with_gradient);
  if (!pass.scores_are_moderate() || !pass.start()) return std::nullopt;
  for (const Batches::Batch& batch : all.batches) {
    if (!pass.add(batch)) return std::nullopt;
  }
  pass.finish();
  return pass.loss();
}

template <class Tag>
std::optional<double> descend(const Batches& all, KernelMemory<float>& memory,
                              std::span<const std::uint32_t> order, bool is_last) {
  Pass<Tag, true> pass(all, memory, true);
  // Transitions move less often, since each move takes an exponential for each of them.
  const std::size_t run = std::min<std::size_t>(16 * all.labels, 1024);
  while (!order.empty()) {
    if (!pass.start()) return std::nullopt;
    for (std::size_t slots = 0; !order.empty() && slots < run; order = order.subspan(1)) {
      if (!pass.add(all.batches[order.front()])) return std::nullopt;
      slots += all.batches[order.front()].slots.size();
    }
    pass.finish();
  }
  return !is_last || pass.scores_are_moderate() ? std::optional(pass.loss()) : std::nullopt;
}

using Narrow = hn::CappedTag<float, 8>;
using Wide = hn::ScalableTag<float>;

std::optional<double> run_float(const Batches& all, KernelMemory<float>& memory,
                                bool with_gradient) {
  if (all.stride < hn::MaxLanes(Wide())) return evaluate<Narrow>(all, memory, with_gradient);
  return evaluate<Wide>(all, memory, with_gradient);
}

std::optional<double> run_double(const Batches& all, KernelMemory<double>& memory,
                                 bool with_gradient) {
  return evaluate<hn::ScalableTag<double>>(all, memory, with_gradient);
}

std::optional<double> descend_float(const Batches& all, KernelMemory<float>& memory,
                                    std::span<const std::uint32_t> order, bool is_last) {
  return all.stride < hn::MaxLanes(Wide()) ? descend<Narrow>(all, memory, order, is_last)
                                           : descend<Wide>(all, memory, order, is_last);
}

}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace suitei::crf {

HWY_EXPORT(run_float);
HWY_EXPORT(run_double);
HWY_EXPORT(descend_float);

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

std::optional<double> run_descent(const Batches& batches, KernelMemory<float>& memory,
                                  std::span<const std::uint32_t> order, bool is_last) {
  const FlushSubnormals flush;
  return HWY_DYNAMIC_DISPATCH(descend_float)(batches, memory, order, is_last);
}

}  // namespace suitei::crf
#endif
