// The normal equations of a BlockDesign's columns, from the sums.

#include <algorithm>
#include <numeric>

#include "linalg/kernels.h"
#include "regression/solvers/blocks/aliased.h"
#include "regression/solvers/blocks/block_design.h"

namespace suitei::regression::detail {
namespace {

struct Triplet {
  std::uint32_t row;
  std::uint32_t column;
  DoubleDouble value;
};

template <class Product>
DoubleDouble combined_product(const Combination& left, const Combination& right, Product product) {
  DoubleDouble sum;
  for (const Addend& a : left) {
    for (const Addend& b : right) sum += a.factor * product(a.index, b.index) * b.factor;
  }
  return sum;
}

void add_links(const Totals& totals, const GroupedTerm& a, const GroupedTerm& b,
               std::vector<Triplet>& entries) {
  const auto places_of = [&](const GroupedTerm& by_level) {
    std::vector<std::size_t> places;
    for (const std::size_t number : by_level.numbers)
      places.push_back(totals.scheme->groupings[by_level.grouping].place_of(number));
    return places;
  };
  const auto left = places_of(a);
  const auto right = places_of(b);
  totals.categories.for_each_link(
      a.grouping, b.grouping, *totals.scheme,
      [&](std::size_t cell, std::size_t linked, auto product) {
        const auto raw = [&](std::size_t i, std::size_t j) { return product(left[i], right[j]); };
        for (std::size_t i = 0; i < left.size(); ++i) {
          for (std::size_t j = &a == &b ? i : 0; j < right.size(); ++j) {
            entries.push_back({a.column(cell, i), b.column(linked, j),
                               combined_product(a.columns[i], b.columns[j], raw)});
          }
        }
      });
}

// `columns` are sums over the problem's terms and responses, and start at `first`.
void add_border(const Totals& totals, const NormalEquations& problem, const GroupedTerm& by_level,
                std::span<const Combination> columns, std::uint32_t first,
                std::vector<Triplet>& entries) {
  const std::vector<Site>& sites = problem.sites;
  std::vector<WideMatrix> sums;
  for (const std::size_t number : by_level.numbers) {
    WideMatrix& cross = sums.emplace_back(
        totals.categories.cross(*totals.scheme, by_level.grouping, number, sites));
    for (std::size_t term = 1; problem.intercept && term < sites.size(); ++term)
      add_scaled(cross[term], -problem.means[term], cross[0], by_level.cells);
  }
  for (std::size_t cell = 0; cell < by_level.cells; ++cell) {
    const auto raw = [&](std::size_t place, std::size_t term) { return sums[place][term][cell]; };
    for (std::size_t i = 0; i < by_level.columns.size(); ++i) {
      for (std::uint32_t j = 0; j < columns.size(); ++j) {
        entries.push_back({by_level.column(cell, i), first + j,
                           combined_product(by_level.columns[i], columns[j], raw)});
      }
    }
  }
}

// A trend's cross products are sums of those of the levels. It is a dense column, so its entry in
// each row is at a known distance from the row's end.
void fill_trend(const GroupedTerm& by_level, const GroupedTerm::Trend& trend,
                Equations& equations) {
  const Pattern& pattern = equations.pattern;
  std::vector<double> factors(pattern.size());
  for (std::size_t cell = 0; cell < by_level.cells; ++cell)
    factors[by_level.column(cell, by_level.level_place.value())] = trend.values[cell];
  WideVector products(pattern.size());
  for (std::size_t row = 0; row < pattern.size(); ++row) {
    for (std::size_t at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at) {
      const std::size_t column = pattern.columns[at];
      const DoubleDouble value(equations.high[at], equations.low[at]);
      if (factors[row] != 0) products[column] += value * factors[row];
      if (factors[column] != 0 && column != row) products[row] += value * factors[column];
    }
  }
  for (std::size_t row = 0; row < trend.column; ++row)
    products[trend.column] += products[row] * factors[row];
  for (std::size_t other = 0; other < pattern.size(); ++other) {
    const std::size_t row = std::min<std::size_t>(other, trend.column);
    const std::size_t at =
        pattern.starts[row + 1] - (pattern.size() - (other + trend.column - row));
    equations.high[at] = products[other].high;
    equations.low[at] = products[other].low;
  }
}

}  // namespace

Equations BlockDesign::cross_products(const Totals& totals, const NormalEquations& problem,
                                      std::size_t response) const {
  std::vector<Combination> columns = dense;
  columns.push_back({{static_cast<std::uint32_t>(problem.terms + response), 1}});
  // They are made in an order that leaves each row's columns sorted.
  std::vector<Triplet> entries;
  for (auto by_level = grouped.begin(); by_level != grouped.end(); ++by_level) {
    for (auto later = by_level; later != grouped.end(); ++later)
      add_links(totals, *by_level, *later, entries);
    add_border(totals, problem, *by_level, columns, dense_first, entries);
  }

  Equations result;
  std::vector<std::size_t>& starts = result.pattern.starts;
  starts.resize(size() + 3);
  for (const Triplet& entry : entries) ++starts[entry.row + 2];
  for (std::size_t i = 0; i < columns.size(); ++i) starts[dense_first + i + 2] = columns.size() - i;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  result.pattern.columns.resize(starts.back());
  result.high.resize(starts.back());
  result.low.resize(starts.back());
  const auto put = [&](const Triplet& entry) {
    const std::size_t at = starts[entry.row + 1]++;
    result.pattern.columns[at] = entry.column;
    result.high[at] = entry.value.high;
    result.low[at] = entry.value.low;
  };
  std::ranges::for_each(entries, put);
  const WideMatrix gram = combined_gram(problem, columns);
  for (std::uint32_t i = 0; i < columns.size(); ++i) {
    for (std::uint32_t j = i; j < columns.size(); ++j)
      put({dense_first + i, dense_first + j, gram[i][j]});
  }
  starts.pop_back();
  for (const GroupedTerm& by_level : grouped) {
    for (const auto& trend : by_level.trends) fill_trend(by_level, trend, result);
  }

  result.leading = grouped.empty() ? 0 : grouped[0].column(grouped[0].cells, 0);
  result.trailing = columns.size();
  result.blocks = blocks;
  result.slopes = slopes;
  result.flat = flat;
  result.observations = problem.observations;
  result.log_precisions = problem.log_precisions;
  result.floor = problem.rounding_floor(response, problem.origins[response]);
  return result;
}

Equations BlockDesign::equations(const Totals& totals, const NormalEquations& problem,
                                 std::size_t response) const {
  Equations result = cross_products(totals, problem, response);
  if (plain == PlainTerms::weak)
    apply_weak_prior(WeakPrior(problem, response), problem.intercept, result);
  return result;
}

}  // namespace suitei::regression::detail
