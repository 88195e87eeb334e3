#include "regression/statistics/totals.h"

#include <algorithm>

#include "linalg/kernels.h"

namespace suitei::regression::detail {

Totals::Totals(Layout columns) : layout(std::move(columns)), means(layout.width()) {
  products = WideMatrix(means.size(), means.size());
}

Totals Totals::rearranged(Layout target) const {
  Totals result(std::move(target));
  result.weight = weight;
  result.rows = rows;
  result.dropped_rows = dropped_rows;
  result.observations = observations;
  result.log_precisions = log_precisions;
  result.warnings = warnings;
  // Levels are sorted in both layouts, so the columns keep their order.
  const auto columns = layout.columns_in(result.layout);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::optional<std::size_t> row = columns[i];
    if (!row) continue;
    result.means[*row] = means[i];
    for (std::size_t j = i; j < columns.size(); ++j) {
      if (const auto column = columns[j]) result.products[*row].set(*column, products[i][j]);
    }
  }
  return result;
}

// Chan, Golub and LeVeque: C = Ca + Cb + d d' Wa Wb / W, where d is the gap between the means.
void Totals::merge(Totals other) {
  if (layout.levels() != other.layout.levels()) {
    const Layout both = layout.with(other.layout.levels());
    if (both.levels() != layout.levels()) *this = rearranged(both);
    if (both.levels() != other.layout.levels()) other = other.rearranged(both);
  }
  rows += other.rows;
  dropped_rows += other.dropped_rows;
  observations += other.observations;
  log_precisions += other.log_precisions;
  for (Warning& warning : other.warnings) {
    if (std::ranges::find(warnings, warning.message, &Warning::message) == warnings.end()) {
      warnings.push_back(std::move(warning));
    }
  }
  if (other.weight == 0) return;
  if (weight == 0) {
    weight = other.weight;
    means = std::move(other.means);
    products = std::move(other.products);
    return;
  }
  const std::size_t width = means.size();
  const DoubleDouble share = other.weight / (weight + other.weight);
  WideMatrix gaps(1, width);
  for (std::size_t i = 0; i < width; ++i) gaps[0].set(i, other.means[i] - means[i]);
  for (std::size_t i = 0; i < width; ++i) {
    add_scaled(products[i].from(i), 1, other.products[i].from(i), width - i);
    add_scaled(products[i].from(i), gaps[0][i] * share * weight, gaps[0].from(i), width - i);
    means[i] += gaps[0][i] * share;
  }
  weight += other.weight;
}

}  // namespace suitei::regression::detail
