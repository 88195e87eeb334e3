#pragma once

#include <cstdint>

#include "crf/scores/observations.h"
#include "crf/scores/padded_rows.h"

namespace suitei::crf {

/// A view of one weight for each feature: `scale` times `values`, or one posterior draw around
/// them.
struct Weights {
  const double* values = nullptr;
  double scale = 1;
  /// If not null, a quicker copy of some of `values`.
  const PaddedRows* padded = nullptr;
  /// For a draw: as in ModelData, with `draw_codes` advanced to the draw's first code.
  const float* draw_scales = nullptr;
  const std::int8_t* draw_codes = nullptr;
  std::size_t draw_count = 0;

  [[nodiscard]] double operator[](std::size_t k) const {
    if (draw_count == 0) return scale * values[k];
    return values[k] + double{draw_scales[k]} * draw_codes[k * draw_count];
  }
};

/// Whether any attribute's row has a transition cell.
[[nodiscard]] inline bool has_edge_attributes(const FeatureRows& rows) {
  return std::ranges::any_of(rows.cells.first(rows.transition_row().begin),
                             [&](std::uint32_t cell) { return rows.is_edge(cell); });
}

/// What the lattices of all sequences share for one weight vector. Threads may share it.
class Potentials : public lattice::Transitions {
 public:
  /// Transitions score 0 until set_weights(). `rows` and `bans`, if any, must outlive this.
  Potentials(const FeatureRows& rows, bool has_edge_attributes, const Bans* bans = nullptr)
      : Transitions(rows.labels, bans), rows_(rows), has_edges_(has_edge_attributes) {}

  /// The weights must stay alive.
  void set_weights(const Weights& weights) {
    weights_ = weights;
    const Range row = rows_.transition_row();
    set(rows_.cells.subspan(row.begin, row.size()), rows_.labels,
        [&](std::size_t k) { return weights[row.begin + k]; });
  }

  [[nodiscard]] const FeatureRows& rows() const { return rows_; }
  [[nodiscard]] const Weights& weights() const { return weights_; }
  [[nodiscard]] bool has_edges() const { return has_edges_; }

  /// Calls `visit(feature, value, slot in from, slot in to)` for a row of transition cells. It goes
  /// by whichever is shorter: the row or the labels.
  template <class Visit>
  void visit_row(Range row, double value, Labels from, Labels to, Visit visit) const {
    if (row.size() == from.size() * to.size() && is_full(from, to)) {
      for (std::size_t i = 0; i < from.size(); ++i) {
        for (std::size_t j = 0; j < to.size(); ++j) visit(row.begin++, value, i, j);
      }
    } else if (row.size() <= 4 * from.size() || is_full(from, to)) {
      for (std::size_t k = row.begin; k < row.end; ++k) {
        const std::uint32_t position = rows_.cells[k] - rows_.labels;
        const std::uint32_t previous = row_of(position);
        const std::size_t i = slot_of(from, previous);
        const std::size_t j = slot_of(to, position - previous * rows_.labels);
        if (i < from.size() && j < to.size()) visit(k, value, i, j);
      }
    } else {
      for (std::size_t i = 0; i < from.size(); ++i) {
        match_cells(rows_, row, rows_.edge_cell(from[i], 0), to,
                    [&](std::size_t k, std::size_t j) { visit(k, value, i, j); });
      }
    }
  }

 private:
  FeatureRows rows_;
  Weights weights_;
  bool has_edges_;
};

}  // namespace suitei::crf
