#include "crf/scores/potentials.h"

#include <cmath>
#include <numeric>

#include "crf/scores/kernels.h"
#include "suitei/limits.h"

namespace suitei::crf {

static_assert(limits::crf_labels * limits::crf_labels * limits::crf_labels < 1ULL << 40U,
              "Potentials::row_of() would be inexact");

bool has_edge_attributes(const FeatureRows& rows) {
  return std::ranges::any_of(rows.cells.first(rows.transition_row().begin),
                             [&](std::uint32_t cell) { return rows.is_edge(cell); });
}

Potentials::Potentials(const FeatureRows& rows, bool has_edge_attributes, const Bans* bans)
    : rows_(rows),
      has_edges_(has_edge_attributes),
      bans_(bans != nullptr && !bans->empty() ? bans : nullptr),
      reciprocal_((std::uint64_t{1} << 40U) / rows.labels + 1),
      all_labels_(rows.labels),
      scores_(std::size_t{rows.labels} * rows.labels + row_padding, 0),
      factors_(scores_.size(), 1),
      row_floors_(padded(rows.labels), 0),
      row_ceilings_(row_floors_) {
  std::iota(all_labels_.begin(), all_labels_.end(), 0);
  apply_bans();
}

void Potentials::set_weights(const Weights& weights) {
  weights_ = weights;
  largest_score_ = 0;
  std::ranges::fill(row_floors_, 0);
  std::ranges::fill(row_ceilings_, 0);
  for (auto [k, end] = rows_.transition_row(); k < end; ++k) {
    const std::uint32_t position = rows_.cells[k] - rows_.labels;
    const std::uint32_t row = row_of(position);
    const double score = weights[k];
    scores_[position] = score;
    factors_[position] = std::exp(std::min(score, moderate_score));
    row_floors_[row] = std::min(row_floors_[row], score);
    row_ceilings_[row] = std::max(row_ceilings_[row], score);
    largest_score_ = std::max(largest_score_, std::abs(score));
  }
  apply_bans();
}

void Potentials::apply_bans() {
  if (bans_ == nullptr) return;
  for (const std::uint32_t position : bans_->transitions) {
    scores_[position] = impossible;
    factors_[position] = 0;
    row_floors_[row_of(position)] = impossible;
  }
}

}  // namespace suitei::crf
