#pragma once

#include <optional>
#include <vector>

#include "crf/scores/kernels.h"

namespace suitei::crf {

/// The transition scores of one sequence, a token at a time: the plain ones plus those that depend
/// on the input. A Block is valid until the next call.
class Steps {
 public:
  void load(const Potentials& potentials, const Observations& input, const LatticeKernels& kernels);

  /// Whether the step into `token` has the plain transitions only.
  [[nodiscard]] bool is_plain(std::size_t token) const { return edges_of(token).empty(); }

  /// The scores from the labels `from` at the token before to the labels `to` at `token`.
  [[nodiscard]] Block scores(std::size_t token, Labels from, Labels to);
  /// Their exponentials; none if a score is larger than `moderate_score`.
  [[nodiscard]] std::optional<Block> factors(std::size_t token, Labels from, Labels to);

  /// Calls `visit(feature, value, slot in from, slot in to)` for the transition features of the
  /// token's attributes.
  template <class Visit>
  void visit_edges(std::size_t token, Labels from, Labels to, Visit visit) const {
    for (const Edges& edges : edges_of(token)) visit_row(edges.row, edges.value, from, to, visit);
  }

  /// The same for one row of transition cells, by whichever is shorter: the row or the labels.
  template <class Visit>
  void visit_row(Range row, double value, Labels from, Labels to, Visit visit) const {
    const FeatureRows& rows = potentials_->rows();
    if (row.size() == from.size() * to.size() && is_full(from, to)) {
      for (std::size_t i = 0; i < from.size(); ++i) {
        for (std::size_t j = 0; j < to.size(); ++j) visit(row.begin++, value, i, j);
      }
    } else if (row.size() <= 4 * from.size() || is_full(from, to)) {
      for (std::size_t k = row.begin; k < row.end; ++k) {
        const std::uint32_t position = rows.cells[k] - rows.labels;
        const std::uint32_t previous = potentials_->row_of(position);
        const std::size_t i = slot_of(from, previous);
        const std::size_t j = slot_of(to, position - previous * rows.labels);
        if (i < from.size() && j < to.size()) visit(k, value, i, j);
      }
    } else {
      for (std::size_t i = 0; i < from.size(); ++i) {
        match_cells(rows, row, rows.edge_cell(from[i], 0), to,
                    [&](std::size_t k, std::size_t j) { visit(k, value, i, j); });
      }
    }
  }

  [[nodiscard]] bool is_full(Labels from, Labels to) const {
    return from.size() == potentials_->rows().labels && to.size() == from.size();
  }

 private:
  /// The transition features of one attribute of a token.
  struct Edges {
    Range row;
    double value;
  };

  [[nodiscard]] std::span<const Edges> edges_of(std::size_t token) const {
    if (edges_.empty()) return {};
    return std::span(edges_).subspan(starts_[token], starts_[token + 1] - starts_[token]);
  }
  [[nodiscard]] Block select(const std::vector<double>& matrix, Labels from, Labels to);
  [[nodiscard]] std::optional<Block> patch_factors(std::size_t token);

  const Potentials* potentials_ = nullptr;
  const LatticeKernels* kernels_ = nullptr;
  std::vector<Edges> edges_;
  std::vector<std::size_t> starts_;
  std::vector<double> block_;

  /// Empty, or the plain factors except at `patched_cells_`.
  std::vector<double> patched_;
  std::vector<std::uint32_t> patched_cells_;
  std::vector<double> patches_;
};

}  // namespace suitei::crf
