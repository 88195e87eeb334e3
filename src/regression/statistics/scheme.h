#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "regression/bases/layout.h"

namespace suitei::regression::detail {

/// Categories that divide the rows into cells, one for each combination of their levels.
struct Grouping {
  Term factors;
  /// The numbers that some term multiplies by a cell's indicator.
  std::vector<std::size_t> inner{};
  /// Whether every combination has a cell, even if it has no rows.
  bool is_complete = false;

  [[nodiscard]] std::size_t place_of(std::size_t number) const {
    return std::ranges::find(inner, number) - inner.begin();
  }
};

/// How the sums of a formula are kept. Every column of a term is a number, or a number in the rows
/// of one cell and zero elsewhere. Only the numbers are ever written out.
struct Scheme {
  explicit Scheme(const std::shared_ptr<const Basis>& basis);

  /// The number that is always 1. It follows the responses.
  [[nodiscard]] std::size_t ones() const { return numbers.width(); }

  struct Place {
    std::optional<std::size_t> grouping;
    std::vector<std::size_t> numbers;
  };

  /// The terms without their categories, each once, and then the responses.
  Layout numbers;
  std::vector<Grouping> groupings;
  /// For each of the basis's terms, and of its groups.
  std::vector<Place> terms;
  std::vector<Place> groups;
};

/// A column of a Layout, as its sums are kept.
struct Site {
  std::size_t number = 0;
  std::optional<std::size_t> grouping{};
  std::uint32_t cell = 0;
};

[[nodiscard]] Site locate(const Scheme& scheme, const Layout& layout, std::size_t column);

}  // namespace suitei::regression::detail
