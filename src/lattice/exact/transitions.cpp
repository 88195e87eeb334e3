#include "lattice/exact/transitions.h"

#include <numeric>

#include "lattice/exact/kernels.h"
#include "suitei/limits.h"

namespace suitei::lattice {

static_assert(limits::crf_labels * limits::crf_labels * limits::crf_labels < 1ULL << 40U,
              "Transitions::row_of() would be inexact");

Transitions::Transitions(std::size_t labels, const Bans* bans)
    : bans_(bans != nullptr && !bans->empty() ? bans : nullptr),
      reciprocal_((std::uint64_t{1} << 40U) / labels + 1),
      all_labels_(labels),
      scores_(labels * labels + row_padding, 0),
      factors_(scores_.size(), 1),
      row_floors_(padded(labels), 0),
      row_ceilings_(row_floors_) {
  std::iota(all_labels_.begin(), all_labels_.end(), 0);
  apply_bans();
}

void Transitions::apply_bans() {
  if (bans_ == nullptr) return;
  for (const std::uint32_t position : bans_->transitions) {
    scores_[position] = impossible;
    factors_[position] = 0;
    row_floors_[row_of(position)] = impossible;
  }
}

}  // namespace suitei::lattice
