#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regression/statistics/scheme.h"

namespace suitei::regression::detail {

/// For each cell of a grouping: the weighted sums of each inner number times every number.
struct Cells {
  Cells(const Scheme& scheme, const Grouping& grouping)
      : factors(grouping.factors.size()), inner(grouping.inner.size()), width(scheme.ones() + 1) {}

  [[nodiscard]] std::size_t size() const { return levels.size() / factors; }
  [[nodiscard]] std::span<const std::uint32_t> levels_of(std::size_t cell) const {
    return {&levels[cell * factors], factors};
  }
  /// The doubles that a cell takes.
  [[nodiscard]] std::size_t stride() const { return 2 * inner * width; }
  [[nodiscard]] WideRun sums(std::size_t cell, std::size_t place) {
    double* const high = &values[cell * stride() + 2 * place * width];
    return {high, high + width};
  }
  [[nodiscard]] ConstWideRun sums(std::size_t cell, std::size_t place) const {
    const double* const high = &values[cell * stride() + 2 * place * width];
    return {high, high + width};
  }

  std::size_t factors;
  std::size_t inner;
  std::size_t width;
  std::vector<std::uint32_t> levels;
  AlignedVector<double> values;
};

/// For each pair of cells of two groupings that share a row: the weighted sums of the products of
/// their inner numbers, the second's changing faster.
struct Links {
  [[nodiscard]] std::size_t size() const { return cells.size() / 2; }

  /// Sorts by the first cell and then the second, and adds up repeats.
  void compact(std::size_t first_cells, std::size_t second_cells);

  std::size_t first = 0;
  std::size_t second = 0;
  /// Pair by pair.
  std::vector<std::uint32_t> cells{};
  WideVector values{};
};

/// The sums that involve categories, about zero. Their size follows the combinations that occur,
/// not the square of the number of levels.
struct CategorySums {
  /// Of no rows.
  explicit CategorySums(const Scheme& scheme);

  /// Sums whose levels are numbered in some other way.
  struct Part {
    const CategorySums* sums;
    /// For each variable and each of those levels, its index in the layout.
    std::vector<std::vector<std::uint32_t>> levels;
  };

  /// The sum of the parts, in standard order: cells by their levels, and links compact.
  CategorySums(const Scheme& scheme, const Layout& layout, std::span<const Part> parts);

  /// In a complete grouping the first factor changes fastest. Others are sorted, and searched.
  [[nodiscard]] std::optional<std::uint32_t> find_cell(const Scheme& scheme, const Layout& layout,
                                                       std::size_t grouping,
                                                       std::span<const std::uint32_t> levels) const;

  /// Calls visit(cell of a, cell of b, product), where product(i, j) is the sum for two of their
  /// inner numbers. For any one cell of `a`, those of `b` rise.
  template <class Visit>
  void for_each_link(std::size_t a, std::size_t b, const Scheme& scheme, Visit visit) const {
    if (a == b) {
      for (std::uint32_t cell = 0; cell < cells[a].size(); ++cell) {
        visit(cell, cell, [&](std::size_t i, std::size_t j) {
          return cells[a].sums(cell, i)[scheme.groupings[a].inner[j]];
        });
      }
      return;
    }
    const auto [low, high] = std::minmax(a, b);
    const Links& pair = links[high * (high - 1) / 2 + low];
    const std::size_t side = a < b ? 0 : 1;
    for (std::size_t link = 0; link < pair.size(); ++link) {
      const DoubleDouble* const values = &pair.values[link * cells[a].inner * cells[b].inner];
      visit(pair.cells[2 * link + side], pair.cells[2 * link + 1 - side],
            [&](std::size_t i, std::size_t j) {
              return values[a < b ? i * cells[b].inner + j : j * cells[a].inner + i];
            });
    }
  }

  /// Sites by cells: the sum of each site's column times one inner number, in each cell.
  [[nodiscard]] WideMatrix cross(const Scheme& scheme, std::size_t grouping, std::size_t number,
                                 std::span<const Site> sites) const;

  std::vector<Cells> cells;
  /// For each grouping, with each earlier one.
  std::vector<Links> links;
};

}  // namespace suitei::regression::detail
