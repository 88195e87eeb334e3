#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/blocks/level_coding.h"

namespace suitei::regression::detail {

/// Each coefficient that is reported, as a linear form in the weights that were solved for. The
/// two differ, since the solvers centre the terms, and the sparse one has a weight for every level.
class CoefficientMap {
 public:
  CoefficientMap() = default;

  /// `design` may be null unless the levels are sparse.
  CoefficientMap(const Totals& totals, const Selection& selection, const LevelCoding& coding,
                 std::span<const DoubleDouble> centres, const BlockDesign* design);

  /// Coefficients `first` to `first + count`.
  [[nodiscard]] LinearForms forms(std::size_t first, std::size_t count) const;
  [[nodiscard]] LinearForms all_forms() const { return forms(0, coefficients_.size()); }
  [[nodiscard]] LinearForms forms_of(std::span<const std::size_t> terms) const;
  /// Each row of `multiples` starts with a number for each coefficient.
  [[nodiscard]] LinearForms combinations(std::span<const std::vector<double>> multiples) const;

  [[nodiscard]] std::vector<double> means(const Posterior& posterior) const;
  [[nodiscard]] bool is_dropped(const Posterior& posterior, std::size_t term) const {
    const std::optional<std::size_t>& place = coefficients_[term].dense_place;
    return place && posterior.dropped[*place];
  }

 private:
  struct Coefficient {
    Combination terms;
    SparseVector effects;
    /// Of its own term among the dense ones, if it is there.
    std::optional<std::size_t> dense_place;
  };

  void add_levels(const Totals& totals, const LevelCoding& coding, const BlockDesign& design);
  [[nodiscard]] LinearForms zeros(std::size_t count) const;
  void add(std::size_t term, double multiple, std::size_t form, LinearForms& forms) const;

  std::vector<Coefficient> coefficients_;
  std::size_t dense_terms_ = 0;
  bool has_effects_ = false;
};

}  // namespace suitei::regression::detail
