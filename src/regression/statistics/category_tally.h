#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "regression/data/expander.h"
#include "regression/statistics/category_sums.h"

namespace suitei::regression::detail {

/// Sums one worker's rows by cell. Levels and cells are numbered as that worker meets them.
class CategoryTally {
 public:
  explicit CategoryTally(const Scheme& scheme);

  /// `numbers` is the slice that `rows` has expanded, and a row of ones. No `weights` means 1.
  void add(const Expander& rows, const WideMatrix& numbers, const WideMatrix* weights);

  [[nodiscard]] const CategorySums& sums() const { return sums_; }

 private:
  /// Numbers the pairs of a code and what the earlier factors made.
  struct Numbering {
    std::vector<std::uint32_t> of_code;
    std::vector<boost::unordered_flat_map<std::uint64_t, std::uint32_t>> of_pair;
  };

  void find_cells(std::size_t grouping, const Expander& rows);
  void add_links(std::size_t index, const WideMatrix& numbers, std::size_t count);

  const Scheme& scheme_;
  CategorySums sums_;
  std::vector<Numbering> numberings_;
  /// How long each list of links may grow before it is compacted.
  std::vector<std::size_t> link_limits_;

  /// For the slice, by grouping: each row's cell, and its inner numbers times its weight.
  std::vector<std::vector<std::uint32_t>> cells_;
  std::vector<WideMatrix> weighted_;
  /// Row by row, as Cells keeps them.
  std::vector<double> rows_;
};

}  // namespace suitei::regression::detail
