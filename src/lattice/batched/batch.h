#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "base/memory.h"

#define SUITEI_UNROLL _Pragma("GCC unroll 16")

namespace suitei::lattice {

/// How many floats a vector holds in a Batch with this many labels.
[[nodiscard]] std::size_t batch_lanes(std::size_t labels);

/// Transitions that vary from step to step. Each array is a run of labels x stride matrices.
template <class Real>
struct VaryingSteps {
  /// By slot: the matrix that leads into it.
  const std::uint32_t* matrix_of = nullptr;
  /// Padded with 0.
  AlignedVector<Real> scores;
  /// A transition's expected count is its factor times its sum.
  AlignedVector<Real> factors;
  AlignedVector<Real> sums;
};

/// Sums over the paths of several sequences in step, which makes the recurrences matrix products.
/// It is far quicker than a Lattice, but takes moderate transitions only. Call it under
/// FlushSubnormals.
///
/// There is a slot for each token: first every sequence's token 0, longest sequence first, then
/// token 1 of those that have one, and so on. `widths` says how many are running at each step. A
/// slot, like a row of transitions, has `stride` numbers: the labels, rounded up to batch_lanes().
template <class Real>
class Batch {
 public:
  /// The score of a label that cannot be, and of the rest of a slot.
  static constexpr Real never = std::numeric_limits<Real>::lowest() / 2;

  [[nodiscard]] static std::unique_ptr<Batch> make(std::size_t labels, std::size_t most_slots,
                                                   std::size_t most_width);
  virtual ~Batch() = default;

  /// Takes labels x stride finite scores, padded with 0, and clears the pair counts. Returns false
  /// if they are too far apart for this precision.
  [[nodiscard]] virtual bool set_transitions(const Real* scores) = 0;
  /// A transition's score as the sums take it: less shift(), and with the rounding of its factor.
  [[nodiscard]] virtual double transition(std::size_t cell) const = 0;
  [[nodiscard]] virtual double shift() const = 0;

  /// Shifts each matrix of scores, sets its factors and clears its sums. Fails as
  /// set_transitions().
  [[nodiscard]] virtual bool prepare(VaryingSteps<Real>& steps) const = 0;

  /// The slots, to fill with scores before forward(). After backward() they hold the marginals.
  [[nodiscard]] virtual Real* slots() = 0;

  /// Returns a term for each slot. A sequence's terms sum to its log Z, less the scores of the
  /// labels `reference`, one for each slot. `steps`, if not null, replace the transitions.
  virtual std::span<const Real> forward(std::span<const std::uint32_t> widths,
                                        const std::uint16_t* reference,
                                        VaryingSteps<Real>* steps) = 0;
  /// Finds the marginals and adds to the pair counts, both times each sequence's weight.
  virtual void backward(std::span<const std::uint32_t> widths, const double* weights) = 0;
  /// The expected count of each transition, labels x stride. Call it once for each
  /// set_transitions().
  [[nodiscard]] virtual std::span<const double> pair_counts() = 0;
};

/// Calls `visit(slot, step, sequence)` for each slot in order.
template <class Visit>
void for_each_slot(std::span<const std::uint32_t> widths, Visit visit) {
  for (std::size_t step = 0, slot = 0; step < widths.size(); ++step) {
    for (std::size_t row = 0; row < widths[step]; ++row) visit(slot++, step, row);
  }
}

}  // namespace suitei::lattice
