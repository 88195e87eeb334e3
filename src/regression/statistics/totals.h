#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "regression/statistics/category_sums.h"
#include "regression/statistics/noise_sums.h"
#include "regression/statistics/reservoir.h"
#include "suitei/regression/data.h"

namespace suitei::regression::detail {

/// The sums that do not involve categories.
struct NumberSums {
  /// Of no rows.
  explicit NumberSums(const Scheme& scheme);

  void merge(NumberSums other);

  /// A row's weight is its frequency times its precision.
  DoubleDouble weight;
  /// Of the scheme's numbers.
  WideVector means;
  /// Weighted sums of products about the means; the upper triangle.
  WideMatrix products;
  /// Of each input that prediction reads. The whole line stands for one that is not known.
  std::vector<Interval> ranges;

  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  /// The sums of the frequencies, and of the frequencies times the log precisions.
  DoubleDouble observations;
  DoubleDouble log_precisions;
};

/// The sufficient statistics of some rows, over the columns of a layout.
struct Totals : NumberSums {
  /// Of no rows.
  explicit Totals(const Layout& columns)
      : Totals(columns, std::make_shared<const Scheme>(columns.shared_basis())) {}
  Totals(Layout columns, std::shared_ptr<const Scheme> plan)
      : NumberSums(*plan),
        layout(std::move(columns)),
        scheme(std::move(plan)),
        categories(*scheme),
        reservoir(layout.shared_basis()) {}

  void merge(const Totals& other);

  [[nodiscard]] std::vector<Site> sites(std::span<const std::size_t> columns) const;

  /// Returns the columns' means, and writes their sums of products about those to the upper
  /// triangle of `target`, from row and column `first`.
  WideVector centre(std::span<const Site> columns, WideMatrix& target, std::size_t first) const;

  Layout layout;
  std::shared_ptr<const Scheme> scheme;
  CategorySums categories;

  /// What can tell how the noise varies: a sample of the rows that were read, and for each saved
  /// model among the rest, its sums for each response.
  Reservoir reservoir;
  std::vector<std::shared_ptr<const std::vector<NoiseSums>>> saved_noise;

  /// From reading; they are not saved.
  std::vector<Warning> warnings;
};

}  // namespace suitei::regression::detail
