#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "regression/statistics/totals.h"

namespace suitei::regression::detail {

/// The least-squares fit of some columns by the absorbed effects alone. By Frisch, Waugh and
/// Lovell, regressing what it leaves of the response on what it leaves of the terms gives the
/// weights and the residuals of the whole model.
struct Absorption {
  /// `products` are those of the columns about their `means`, and become those of what is left.
  Absorption(const Totals& totals, std::span<const Site> columns, WideVector column_means,
             WideMatrix& products);

  /// For two factors: the connected set of levels that each cell is in. Effects from
  /// two sets cannot be added, since each set has a constant of its own.
  [[nodiscard]] std::vector<std::uint32_t> components(const Totals& totals, std::size_t a,
                                                      std::size_t b) const;

  struct Factor {
    std::size_t grouping = 0;
    /// Of its cells, in `effects` and `weights`.
    std::size_t first = 0;
    /// The cells that have rows.
    std::size_t levels = 0;
    /// What it adds to the rank: its levels, less one for each connected set of them.
    std::size_t degrees = 0;
  };

  std::vector<Factor> factors;
  WideVector means;
  /// Cells by columns: a column is fitted by its mean, plus the effect of each of a row's cells.
  Matrix effects;
  /// The weight of each cell's rows.
  std::vector<double> weights;
  /// The degrees of freedom that they take: one, and each factor's own. That is exact for two
  /// factors. With more it may be too high, as only pairs of factors are searched for redundant
  /// levels.
  std::size_t rank = 1;
  bool converged = true;
};

}  // namespace suitei::regression::detail
