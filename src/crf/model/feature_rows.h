#pragma once

#include <cstdint>
#include <span>

#include "base/team.h"

namespace suitei::crf {

/// Which features exist, in training and in a model alike. Each attribute has a row of ascending
/// cells, and a last row holds the plain transitions. A feature's number is its index in `cells`,
/// so any number of weight vectors can share one layout.
///
/// With L labels, cell y < L scores label y at the attribute's token, and cell L + x * L + y
/// scores label x at the token before followed by y; that does nothing at a first token.
struct FeatureRows {
  std::uint32_t labels = 0;
  /// One more than the rows.
  std::span<const std::uint32_t> starts;
  std::span<const std::uint32_t> cells;

  [[nodiscard]] std::size_t attributes() const { return starts.size() - 2; }
  [[nodiscard]] Range row(std::size_t attribute) const {
    return {starts[attribute], starts[attribute + 1]};
  }
  [[nodiscard]] Range transition_row() const { return row(attributes()); }

  [[nodiscard]] bool is_edge(std::uint32_t cell) const { return cell >= labels; }
  [[nodiscard]] std::uint32_t label_of(std::uint32_t cell) const { return cell % labels; }
  [[nodiscard]] std::uint32_t previous_label_of(std::uint32_t cell) const {
    return cell / labels - 1;
  }
  [[nodiscard]] std::uint32_t edge_cell(std::uint32_t previous, std::uint32_t label) const {
    return (previous + 1) * labels + label;
  }
};

}  // namespace suitei::crf
