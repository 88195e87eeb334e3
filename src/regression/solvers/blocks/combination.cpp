#include "regression/solvers/blocks/combination.h"

#include <algorithm>
#include <map>

namespace suitei::regression::detail {

WideMatrix combined_gram(const NormalEquations& problem, std::span<const Combination> columns) {
  WideMatrix result(columns.size(), columns.size());
  WideVector with_terms(problem.gram.rows());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::ranges::fill(with_terms, 0);
    for (const auto& [index, factor] : columns[i]) {
      for (std::size_t term = 0; term < with_terms.size(); ++term)
        with_terms[term] += factor * problem.gram.symmetric(index, term);
    }
    for (std::size_t j = i; j < columns.size(); ++j) {
      DoubleDouble sum;
      for (const auto& [index, factor] : columns[j]) sum += with_terms[index] * factor;
      result[i].set(j, sum);
    }
  }
  return result;
}

Combination residual_of(const Cholesky& root, std::size_t j) {
  WideVector column(root.size());
  for (std::size_t i = 0; i < j; ++i) column[i] = root[i][j];
  Combination residual = {{static_cast<std::uint32_t>(j), 1}};
  for (std::uint32_t i = 0; const DoubleDouble weight : root.solve(column)) {
    if (weight != 0) residual.push_back({i, -weight});
    ++i;
  }
  return residual;
}

void separate_columns(const NormalEquations& problem, std::span<Combination> columns) {
  const WideMatrix gram = combined_gram(problem, columns);
  std::vector<double> tolerances;
  for (const Combination& column : columns) {
    const auto& [term, factor] = column[0];
    tolerances.push_back(problem.tolerances[term] * factor.high * factor.high);
  }
  const Cholesky root(gram, tolerances, problem.rows);
  // From the last to the first, so that each is made of the columns as they were given.
  for (std::size_t j = columns.size(); j-- > 0;) {
    const double pivot = root[j].high[j] * root[j].high[j];
    if (pivot == 0 || pivot > 1e-6 * gram.high[j][j]) continue;
    std::map<std::uint32_t, DoubleDouble, std::greater<>> sums;
    for (const auto& [column, multiple] : residual_of(root, j)) {
      for (const auto& [term, factor] : columns[column]) sums[term] += multiple * factor;
    }
    columns[j].clear();
    for (const auto& [term, factor] : sums) columns[j].push_back({term, factor});
  }
}

}  // namespace suitei::regression::detail
