#pragma once

#include <cstdint>
#include <vector>

#include "linalg/matrix.h"
#include "regression/bases/layout.h"
#include "suitei/regression/data.h"

namespace suitei::regression::detail {

/// The sufficient statistics of some rows, over the columns of a layout.
struct Totals {
  /// Of no rows.
  explicit Totals(Layout columns);

  /// The same rows in another layout. Columns that it adds are zero.
  [[nodiscard]] Totals rearranged(Layout target) const;

  void merge(Totals other);

  Layout layout;

  /// A row's weight is its frequency times its precision.
  DoubleDouble weight;
  WideVector means;
  /// Weighted sums of products about the means; the upper triangle.
  WideMatrix products;

  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  /// The sums of the frequencies, and of the frequencies times the log precisions.
  DoubleDouble observations;
  DoubleDouble log_precisions;

  /// From reading; they are not saved.
  std::vector<Warning> warnings;
};

}  // namespace suitei::regression::detail
