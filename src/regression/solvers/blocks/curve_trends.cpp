#include "regression/solvers/blocks/curve_trends.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <span>

#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

// Each level of a factor this small counts as a plain term.
constexpr std::size_t most_treatment_levels = 12;

// The columns of the regressions: `given` ones that are never shrunk, those of the curves, and then
// the plain terms, which are the responses.
struct TermsOnCurves {
  std::vector<Combination> columns;
  std::size_t given = 0;
  std::size_t predictors = 0;
  WideMatrix gram;
};

// One plain term, regressed on the curves.
struct SmoothedTerm {
  double log_evidence = -HUGE_VAL;
  double noise_variance = 0;
  // The share of the term's squares that the curves leave.
  double unexplained = 1;
  WideVector weights;
};

// The intercept, and the straight line of each smooth.
bool is_given(const Layout& layout, const Selection& selection, std::size_t term) {
  const std::size_t first = selection.has_intercept() ? 1 : 0;
  const Basis& basis = layout.basis();
  return term < first || std::ranges::any_of(
                             basis.terms[layout.term_of(selection.columns[term - first])],
                             [&](std::size_t index) { return basis.variables[index].is_smooth(); });
}

// The sums by cell of each centred term, for every factor with few levels. The first is the count.
std::vector<WideMatrix> treatment_sums(const Totals& totals, const NormalEquations& problem,
                                       const BlockDesign& design) {
  const std::size_t ones = totals.scheme->ones();
  std::vector<WideMatrix> result;
  for (const GroupedTerm& factor : design.grouped) {
    if (!problem.intercept || factor.group || factor.cells > most_treatment_levels ||
        std::ranges::count(factor.numbers, ones) == 0)
      continue;
    WideMatrix& sums = result.emplace_back(
        totals.categories.cross(*totals.scheme, factor.grouping, ones, problem.sites));
    for (std::size_t term = 1; term < problem.terms; ++term)
      add_scaled(sums[term], -problem.means[term], sums[0], factor.cells);
  }
  return result;
}

TermsOnCurves terms_on_curves(const Totals& totals, const NormalEquations& problem,
                              const Selection& selection, const BlockDesign& design) {
  TermsOnCurves result;
  std::vector<Combination> plain;
  for (const Combination& column : std::span(design.dense).last(design.flat))
    (is_given(totals.layout, selection, column[0].index) ? result.columns : plain)
        .push_back(column);
  result.given = result.columns.size();
  result.columns.insert(result.columns.end(), design.dense.begin(),
                        design.dense.end() - static_cast<std::ptrdiff_t>(design.flat));
  result.predictors = result.columns.size();
  result.columns.insert(result.columns.end(), plain.begin(), plain.end());

  const std::vector<WideMatrix> factors = treatment_sums(totals, problem, design);
  std::size_t size = result.columns.size();
  for (const WideMatrix& sums : factors) size += sums.columns();
  if (size == result.predictors) return result;
  std::vector<Combination> padded = result.columns;
  padded.resize(size);
  result.gram = combined_gram(problem, padded);
  for (std::size_t level = result.columns.size(); const WideMatrix& sums : factors) {
    for (std::size_t cell = 0; cell < sums.columns(); ++cell, ++level) {
      result.gram[level].set(level, sums[0][cell]);
      for (std::size_t i = 0; i < result.predictors; ++i) {
        for (const auto& [term, factor] : result.columns[i])
          result.gram[i].set(level, result.gram[i][level] + factor * sums[term][cell]);
      }
    }
  }
  return result;
}

// Ridge regression of each term, with the penalty among powers of ten that has the most evidence.
std::vector<SmoothedTerm> smooth_terms(const TermsOnCurves& terms, double observations) {
  const double count = observations - static_cast<double>(terms.given);
  std::vector<double> tolerances(terms.predictors);
  for (std::size_t i = 0; i < terms.given; ++i) tolerances[i] = 1e-20 * terms.gram.high[i][i];
  std::vector<SmoothedTerm> result(terms.gram.rows() - terms.predictors);
  std::vector<double> totals(result.size());
  // The first penalty leaves nothing to the curves.
  for (int power = 3; power >= -8 && count > 1; --power) {
    const double penalty = observations * std::pow(10.0, power);
    WideMatrix raised = terms.gram;
    for (std::size_t i = terms.given; i < terms.predictors; ++i)
      raised[i].set(i, raised[i][i] + penalty);
    const Cholesky root(raised, tolerances);
    const double log_ratio =
        root.log_determinant() -
        static_cast<double>(terms.predictors - terms.given) * std::log(penalty);
    for (std::size_t term = 0; term < result.size(); ++term) {
      const double squares = root.residual(term).high;
      const std::size_t column = terms.predictors + term;
      if (!(squares > 1e-12 * terms.gram.high[column][column])) continue;
      if (totals[term] == 0) totals[term] = squares;
      const double log_evidence = -(log_ratio + count * std::log(squares)) / 2;
      if (log_evidence > result[term].log_evidence)
        result[term] = {log_evidence, squares / count, squares / totals[term], root.solve(term)};
    }
  }
  return result;
}

Combination in_terms(const TermsOnCurves& terms, const WideVector& weights, DoubleDouble scale) {
  std::map<std::uint32_t, DoubleDouble> sums;
  for (std::size_t i = 0; i < terms.predictors; ++i) {
    for (const auto& [term, factor] : terms.columns[i]) sums[term] += weights[i] * factor / scale;
  }
  Combination result;
  for (const auto& [term, factor] : sums) result.push_back({term, factor});
  return result;
}

}  // namespace

std::vector<Combination> curve_trends(const Totals& totals, const NormalEquations& problem,
                                      const Selection& selection, const BlockDesign& design) {
  if (design.dense.size() == design.flat) return {};
  const TermsOnCurves terms = terms_on_curves(totals, problem, selection, design);
  if (terms.gram.rows() == 0) return {};
  std::vector<SmoothedTerm> smoothed = smooth_terms(terms, problem.observations);
  // A term that is all but a function of x can be told from the curves only by their prior.
  std::erase_if(smoothed, [](const SmoothedTerm& term) {
    return term.weights.empty() || term.unexplained < 1e-3;
  });
  std::ranges::stable_sort(smoothed, {}, &SmoothedTerm::unexplained);

  // Strongest first, a trend is kept for what it adds to the earlier ones. That must be more than
  // its own noise, and at least 1% of what is left of the term: less would bias nothing.
  std::vector<Combination> columns(
      terms.columns.begin(), terms.columns.begin() + static_cast<std::ptrdiff_t>(terms.given));
  std::vector<double> tolerances(terms.given, 1e-20 * problem.observations);
  for (const SmoothedTerm& term : smoothed) {
    columns.push_back(in_terms(terms, term.weights, 1));
    tolerances.push_back(term.noise_variance * std::max(10.0, problem.observations / 100));
  }
  const Cholesky root(combined_gram(problem, columns), tolerances);
  std::vector<Combination> trends;
  for (std::size_t at = terms.given; at < columns.size(); ++at) {
    if (!root.is_kept(at)) continue;
    const DoubleDouble scale = root[at][at] / std::sqrt(problem.observations);
    trends.push_back(in_terms(terms, smoothed[at - terms.given].weights, scale));
  }
  return trends;
}

}  // namespace suitei::regression::detail
