// From weights to a batch's label scores, and from residuals back to the weights. Compiled once for
// each SIMD target.
#if defined(SUITEI_CRF_SCORING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUITEI_CRF_SCORING_INL_H
#undef SUITEI_CRF_SCORING_INL_H
#else
#define SUITEI_CRF_SCORING_INL_H
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "crf/train/objective/batches.h"
#include "lattice/batched/batch.h"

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

/// Where derivatives go: they are added to `sums`, times `rates` if that `Descends`, and each with
/// its `correction` if that `Corrects`.
template <class Real, bool Descends, bool Corrects = false>
struct Sink {
  Real* sums;
  const Real* rates;
  const Real* correction = nullptr;

  HWY_INLINE void add(std::size_t i, Real slope) const {
    sums[i] =
        (Corrects ? sums[i] + correction[i] : sums[i]) + (Descends ? rates[i] * slope : slope);
  }
  template <class Tag>
  HWY_INLINE hn::Vec<Tag> corrected(Tag d, std::size_t i) const {
    return Corrects ? hn::Add(hn::Load(d, sums + i), hn::Load(d, correction + i))
                    : hn::Load(d, sums + i);
  }
  template <class Tag>
  HWY_INLINE hn::Vec<Tag> scaled(Tag d, std::size_t i, hn::Vec<Tag> slopes) const {
    return Descends ? hn::Mul(slopes, hn::Load(d, rates + i)) : slopes;
  }
  HWY_INLINE void prefetch(std::size_t i) const {
    __builtin_prefetch(sums + i);
    if constexpr (Descends) __builtin_prefetch(rates + i);
    if constexpr (Corrects) __builtin_prefetch(correction + i);
  }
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
    for_each_single(all, batch, scores,
                    [=](Real value, std::size_t i, std::size_t soon, Real& score) {
                      __builtin_prefetch(weights + soon);
                      score += value * weights[i];
                    });
  }

  template <class Out>
  static void scatter(const Batches& all, const Batches::Batch& batch, const Real* residuals,
                      Out sink) {
    scatter_panels<4>(all, batch, residuals, sink, 0);
    for_each_single(all, batch, residuals,
                    [=](Real value, std::size_t i, std::size_t soon, Real residual) {
                      sink.prefetch(soon);
                      sink.add(i, value * residual);
                    });
  }

 private:
  template <class Cell, class Visit>
  static HWY_INLINE void for_each_single(const Batches& all, const Batches::Batch& batch,
                                         Cell* slots, Visit visit) {
    const ValueReader<Real, Valued> values(all.single_values);
    const std::uint32_t* const weight_at = all.single_weights.data();
    const std::uint16_t* const cell_at = all.single_cells.data();
    for (const Batches::Page page :
         std::span(all.pages).subspan(batch.pages.begin, batch.pages.size())) {
      Cell* const cells = slots + page.slot * all.stride;
#pragma GCC unroll 4
      for (std::size_t i = page.singles.begin; i < page.singles.end; ++i) {
        visit(values[i], weight_at[i], weight_at[i + Batches::lookahead], cells[cell_at[i]]);
      }
    }
  }

  template <std::size_t Vectors>
  static HWY_INLINE void prefetch_row(const Real* row) {
    SUITEI_UNROLL for (std::size_t i = 0; i < Vectors * lanes; i += 64 / sizeof(Real)) {
      __builtin_prefetch(row + i);
    }
  }

  static std::span<const Batches::PaddedGroup> groups(const Batches& all,
                                                      const Batches::Batch& batch) {
    return std::span(all.padded_groups).subspan(batch.slots.begin, batch.slots.size());
  }

  /// Takes `Vectors` vectors of every row at a time, and leaves the rest to narrower panels.
  template <std::size_t Vectors>
  static void gather_panels(const Batches& all, const Batches::Batch& batch, const Real* weights,
                            const Real* padding, Real* scores, std::size_t column) {
    const ValueReader<Real, Valued> values(all.padded_values);
    const std::uint32_t* const rows = all.padded_rows.data();
    const std::size_t stride = all.stride;
    for (; column + Vectors * lanes <= stride; column += Vectors * lanes) {
      std::size_t i = batch.padded.begin;
      for (const Batches::PaddedGroup group : groups(all, batch)) {
        hn::Vec<Tag>
            sums[Vectors];  // NOLINT(*-avoid-c-arrays): std::array cannot hold NEON vectors.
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

  template <std::size_t Vectors, class Out>
  static void scatter_panels(const Batches& all, const Batches::Batch& batch, const Real* residuals,
                             Out sink, std::size_t column) {
    const ValueReader<Real, Valued> values(all.padded_values);
    const std::uint32_t* const rows = all.padded_rows.data();
    const std::size_t stride = all.stride;
    for (; column + Vectors * lanes <= stride; column += Vectors * lanes) {
      std::size_t i = batch.padded.begin;
      for (const Batches::PaddedGroup group : groups(all, batch)) {
        hn::Vec<Tag> residual[Vectors];  // NOLINT(*-avoid-c-arrays): likewise.
        SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
          residual[v] = hn::Load(d, residuals + group.slot * stride + column + v * lanes);
        }
        for (const std::size_t end = i + group.rows; i < end; ++i) {
          const std::size_t soon = column + rows[i + Batches::lookahead];
          SUITEI_UNROLL for (std::size_t k = 0; k < Vectors * lanes; k += 64 / sizeof(Real)) {
            sink.prefetch(soon + k);
          }
          const std::size_t row = column + rows[i];
          SUITEI_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
            const std::size_t at = row + v * lanes;
            hn::Store(values.add(d, i, sink.scaled(d, at, residual[v]), sink.corrected(d, at)), d,
                      sink.sums + at);
          }
        }
      }
    }
    if constexpr (Vectors > 1) scatter_panels<Vectors - 1>(all, batch, residuals, sink, column);
  }
};

}  // namespace suitei::crf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
