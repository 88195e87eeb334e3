#include "regression/statistics/absorption.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "linalg/cholesky.h"
#include "linalg/conjugate_gradients.h"
#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

// With less than this share of a column's sum of squares left, doubles would cost it digits.
constexpr double refined_share = 1e-5;
// With less than this share left, the effects explain the column.
constexpr double absorbed_share = 1e-22;

// Calls visit(cell, later cell, weight) with the weight that the two share.
template <class Visit>
void for_each_shared_weight(const Totals& totals, const Absorption& absorption, Visit visit) {
  const Scheme& scheme = *totals.scheme;
  for (auto a = absorption.factors.begin(); a != absorption.factors.end(); ++a) {
    for (auto b = a + 1; b != absorption.factors.end(); ++b) {
      const std::size_t i = scheme.groupings[a->grouping].place_of(scheme.ones());
      const std::size_t j = scheme.groupings[b->grouping].place_of(scheme.ones());
      totals.categories.for_each_link(a->grouping, b->grouping, scheme,
                                      [&](std::size_t row, std::size_t column, auto product) {
                                        visit(a->first + row, b->first + column, product(i, j));
                                      });
    }
  }
}

// The matrix A = Z'Z of the cells' indicators.
Pattern link_cells(const Totals& totals, const Absorption& absorption,
                   std::vector<double>& values) {
  const auto for_each_entry = [&](auto visit) {
    for (std::size_t cell = 0; cell < absorption.weights.size(); ++cell) {
      visit(cell, cell, absorption.weights[cell] > 0 ? absorption.weights[cell] : 1);
    }
    visit(absorption.weights.size(), absorption.weights.size(), 1);
    for_each_shared_weight(totals, absorption,
                           [&](std::size_t row, std::size_t column, DoubleDouble weight) {
                             visit(row, column, weight.high);
                           });
  };
  Pattern pattern;
  pattern.starts.resize(absorption.weights.size() + 3);
  for_each_entry([&](std::size_t row, std::size_t /*column*/, double /*value*/) {
    ++pattern.starts[row + 2];
  });
  std::partial_sum(pattern.starts.begin(), pattern.starts.end(), pattern.starts.begin());
  pattern.columns.resize(pattern.starts.back());
  values.resize(pattern.starts.back());
  for_each_entry([&](std::size_t row, std::size_t column, double value) {
    const std::size_t at = pattern.starts[row + 1]++;
    pattern.columns[at] = static_cast<std::uint32_t>(column);
    values[at] = value;
  });
  pattern.starts.pop_back();
  return pattern;
}

// Cells by columns: their sums about the means, in the orthonormal basis of `root`.
WideMatrix whitened_sums(const Totals& totals, const Absorption& absorption,
                         std::span<const Site> columns, const Cholesky& root) {
  constexpr std::size_t batch = 256;
  WideMatrix result(absorption.weights.size(), columns.size());
  WideMatrix part(columns.size(), batch);
  std::vector<Site> sites(columns.begin(), columns.end());
  sites.push_back({totals.scheme->ones()});
  for (const Absorption::Factor& factor : absorption.factors) {
    const WideMatrix sums =
        totals.categories.cross(*totals.scheme, factor.grouping, totals.scheme->ones(), sites);
    for (std::size_t first = 0; first < sums.columns(); first += batch) {
      const std::size_t count = std::min(batch, sums.columns() - first);
      for (std::size_t column = 0; column < columns.size(); ++column) {
        std::copy_n(sums.high[column] + first, count, part.high[column]);
        std::copy_n(sums.low[column] + first, count, part.low[column]);
        add_scaled(part[column], -absorption.means[column], sums[columns.size()].from(first),
                   count);
      }
      root.whiten(part, count);
      for (std::size_t column = 0; column < columns.size(); ++column) {
        for (std::size_t at = 0; root.is_kept(column) && at < count; ++at)
          result[factor.first + first + at].set(column, part[column][at]);
      }
    }
  }
  return result;
}

// left -= a' b, in batches whose sums are added in double-double.
void subtract_batches(WideMatrix& left, const Matrix& a, const Matrix& b) {
  const std::size_t size = left.rows();
  for (std::size_t first = 0; first < a.rows(); first += 256) {
    WideMatrix part(size, size);
    subtract_products(part.high, {0, size}, {0, size}, a, b,
                      {first, std::min(first + 256, a.rows())});
    for (std::size_t i = 0; i < size; ++i) add_scaled(left[i], 1, part[i], size);
  }
}

// B - A X in double-double.
WideMatrix exact_residuals(const Totals& totals, const Absorption& absorption, WideMatrix sums,
                           const WideMatrix& x) {
  const Scheme& scheme = *totals.scheme;
  for (const Absorption::Factor& factor : absorption.factors) {
    const Cells& cells = totals.categories.cells[factor.grouping];
    const std::size_t place = scheme.groupings[factor.grouping].place_of(scheme.ones());
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      add_scaled(sums[factor.first + cell], -cells.sums(cell, place)[scheme.ones()],
                 x[factor.first + cell], x.columns());
    }
  }
  for_each_shared_weight(totals, absorption,
                         [&](std::size_t a, std::size_t b, DoubleDouble weight) {
                           add_scaled(sums[a], -weight, x[b], x.columns());
                           add_scaled(sums[b], -weight, x[a], x.columns());
                         });
  return sums;
}

// One step of iterative refinement: with R = B - A X and A D = R, the part that the effects explain
// is B'X + X'R + R'D. Returns minus that, and adds D to X.
WideMatrix refine(const Totals& totals, const Absorption& absorption, const WideMatrix& sums,
                  const std::function<Matrix(const Matrix&)>& solve, Matrix& effects) {
  // The solver's tolerance is absolute.
  constexpr double magnification = 1e8;
  const std::size_t size = sums.columns();
  WideMatrix x(sums.rows(), size);
  x.high = effects;
  const WideMatrix residuals = exact_residuals(totals, absorption, sums, x);
  Matrix magnified(sums.rows(), size);
  for (std::size_t cell = 0; cell < sums.rows(); ++cell)
    add_scaled(magnified[cell], magnification, residuals.high[cell], size);
  const Matrix steps = solve(magnified);
  WideMatrix left(size, size);
  for (std::size_t cell = 0; cell < sums.rows(); ++cell) {
    for (std::size_t i = 0; i < size; ++i) {
      const DoubleDouble refined = x[cell][i] + steps[cell][i] / magnification;
      add_scaled(left[i], -sums[cell][i], x[cell], size);
      add_scaled(left[i], -refined, residuals[cell], size);
      effects[cell][i] = refined.high;
    }
  }
  return left;
}

// `left` is minus what the effects explain of columns that `root` made orthonormal.
Cholesky factor_what_is_left(WideMatrix left, const Cholesky& root,
                             std::span<const double> least_shares) {
  for (std::size_t i = 0; i < left.rows(); ++i) {
    if (root.is_kept(i)) left[i].set(i, left[i][i] + 1);
  }
  return {left, least_shares};
}

}  // namespace

// The effects are solved for in doubles. Doing that for orthonormal columns, and turning back in
// double-double, keeps the digits of terms that are nearly dependent.
Absorption::Absorption(const Totals& totals, std::span<const Site> columns, WideVector column_means,
                       WideMatrix& products)
    : means(std::move(column_means)) {
  const Scheme& scheme = *totals.scheme;
  const std::vector<Cells>& cells = totals.categories.cells;
  for (const Scheme::Place& place : scheme.groups) factors.push_back({place.grouping.value()});
  std::ranges::stable_sort(factors, std::greater<>(),
                           [&](const Factor& factor) { return cells[factor.grouping].size(); });
  for (Factor& factor : factors) {
    factor.first = weights.size();
    const std::size_t place = scheme.groupings[factor.grouping].place_of(scheme.ones());
    for (std::size_t cell = 0; cell < cells[factor.grouping].size(); ++cell) {
      factor.levels +=
          weights.emplace_back(cells[factor.grouping].sums(cell, place).high[scheme.ones()]) > 0
              ? 1
              : 0;
    }
  }
  // Each set of levels that is connected through an earlier factor shares a constant with it.
  for (std::size_t b = 0; b < factors.size(); ++b) {
    std::size_t redundant = 1;
    for (std::size_t a = 0; a < b; ++a) {
      const std::vector<std::uint32_t> roots = components(totals, a, b);
      std::size_t sets = 0;
      for (std::size_t cell = 0; cell < cells[factors[b].grouping].size(); ++cell) {
        const std::size_t place = factors[b].first + cell;
        sets += roots[place] == place && weights[place] > 0 ? 1 : 0;
      }
      redundant = std::max(redundant, sets);
    }
    rank += factors[b].degrees = factors[b].levels - redundant;
  }

  const std::size_t size = columns.size();
  std::vector<double> tolerances;
  for (std::size_t i = 0; i < size; ++i) {
    tolerances.push_back(1e-24 * products.high[i][i] +
                         1e-29 * totals.weight.high * std::pow(means[i].high, 2));
  }
  const Cholesky root(products, tolerances);
  const WideMatrix sums = whitened_sums(totals, *this, columns, root);
  std::vector<double> values;
  const Pattern pattern = link_cells(totals, *this, values);
  const std::size_t leading = cells[factors[0].grouping].size();
  SparseSolution solution = solve_semidefinite(pattern, values, leading, sums.high);
  converged = solution.converged;

  // I - B'X - X'(B - A X) is wrong only by the square of the error in X.
  WideMatrix left(size, size);
  Matrix rest(solution.residuals.rows(), size);
  std::copy_n(solution.x[leading], rest.rows() * rest.stride(), rest[0]);
  subtract_batches(left, sums.high, solution.x);
  subtract_batches(left, rest, solution.residuals);
  Cholesky left_root = factor_what_is_left(std::move(left), root, std::vector(size, refined_share));
  if (left_root.rank() < root.rank()) {
    const auto solve = [&](const Matrix& right) {
      return solve_semidefinite(pattern, values, leading, right).x;
    };
    std::vector<double> shares;
    for (std::size_t i = 0; i < size; ++i) {
      shares.push_back(absorbed_share +
                       (root.is_kept(i) ? tolerances[i] / std::pow(root[i].high[i], 2) : 0));
    }
    left_root = factor_what_is_left(refine(totals, *this, sums, solve, solution.x), root, shares);
  }
  Matrix turn(size, size);
  for (std::size_t i = 0; i < size; ++i) std::copy_n(root[i].high, size, turn[i]);
  effects = multiply(solution.x, turn);

  WideMatrix both(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = i; k < size; ++k)
      add_scaled(both[i].from(k), left_root[i][k], root[k].from(k), size - k);
  }
  // What is left of a column that the effects explain is only their error.
  for (std::size_t j = 0; j < size; ++j) {
    double squares = 0;
    for (std::size_t i = 0; i <= j; ++i) squares += both.high[i][j] * both.high[i][j];
    for (std::size_t i = 0;
         squares <= absorbed_share * products.high[j][j] + tolerances[j] && i <= j; ++i)
      both[i].set(j, 0);
  }
  products = WideMatrix(size, size);
  Cholesky(std::move(both)).add_square_to(products, 1);
}

std::vector<std::uint32_t> Absorption::components(const Totals& totals, std::size_t a,
                                                  std::size_t b) const {
  std::vector<std::uint32_t> parents(weights.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](std::size_t cell) {
    while (parents[cell] != cell) cell = parents[cell] = parents[parents[cell]];
    return static_cast<std::uint32_t>(cell);
  };
  totals.categories.for_each_link(factors[a].grouping, factors[b].grouping, *totals.scheme,
                                  [&](std::size_t left, std::size_t right, auto /*product*/) {
                                    const std::uint32_t root = root_of(factors[b].first + right);
                                    parents[root_of(factors[a].first + left)] = root;
                                  });
  for (std::size_t cell = 0; cell < parents.size(); ++cell) parents[cell] = root_of(cell);
  return parents;
}

}  // namespace suitei::regression::detail
