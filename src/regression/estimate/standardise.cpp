#include "regression/estimate/standardise.h"

#include <map>
#include <optional>
#include <vector>

namespace suitei::regression::detail {
namespace {

// One summand in the binomial expansion of a product of (x + mean)^k, or of (x - mean)^k.
struct Summand {
  Monomial monomial;
  DoubleDouble plus = 1;
  DoubleDouble minus = 1;
  std::size_t term = 0;
};

using TermOfMonomial = std::map<Monomial, std::size_t>;

std::vector<Summand> times_binomial(const std::vector<Summand>& sum, const std::string& base,
                                    unsigned power, DoubleDouble mean) {
  std::vector<Summand> product;
  for (Summand summand : sum) {
    for (unsigned lower = power; lower > 0; --lower) {
      product.emplace_back(summand).monomial[base] = lower;
      const DoubleDouble step = mean * lower / (power - lower + 1);
      summand.plus *= step;
      summand.minus *= -step;
    }
    product.push_back(std::move(summand));
  }
  return product;
}

// Nothing unless every lower monomial is among the `centred` terms.
std::optional<std::vector<Summand>> expand_about_means(const Problem& problem,
                                                       const Monomial& monomial, std::size_t term,
                                                       const TermOfMonomial& centred) {
  // The work for a term is the square of this.
  constexpr std::size_t most_summands = 256;
  std::vector<Summand> sum(1);
  for (const auto& [base, power] : monomial) {
    const Monomial factor = {{base, 1}};
    if (factor != monomial && !centred.contains(factor)) return std::nullopt;
    if (sum.size() * (power + 1) > most_summands) return std::nullopt;
    sum = times_binomial(sum, base, power,
                         problem.centres[factor == monomial ? term : centred.at(factor)]);
  }
  sum[0].term = term;
  for (Summand& summand : std::span(sum).subspan(1)) {
    const auto found = centred.find(summand.monomial);
    if (found == centred.end()) return std::nullopt;
    summand.term = found->second;
  }
  // The last summand is the constant, which the flat intercept absorbs.
  sum.pop_back();
  return sum;
}

}  // namespace

Cholesky standardising_root(const Problem& problem, std::span<const Monomial> monomials) {
  WideMatrix root(problem.terms, problem.terms);
  WideVector variances(problem.terms);
  TermOfMonomial centred;
  if (problem.intercept) centred[{}] = 0;
  double slopes = 0;
  for (std::size_t term = centred.size(); term < problem.terms; ++term) {
    const auto expansion = expand_about_means(problem, monomials[term], term, centred);
    if (expansion) centred.emplace(monomials[term], term);
    const std::vector<Summand> sum = expansion.value_or(std::vector<Summand>{{{}, 1, 1, term}});
    // `minus` makes the centred column from raw ones, and `plus` the centred weights from raw ones.
    DoubleDouble squares;
    for (const Summand& a : sum) {
      root[a.term].set(term, a.plus);
      for (const Summand& b : sum)
        squares += a.minus * problem.gram.symmetric(a.term, b.term) * b.minus;
    }
    if (!(squares.high > problem.tolerances[term])) continue;
    variances[term] = squares / problem.observations;
    ++slopes;
  }
  for (std::size_t term = 0; term < problem.terms; ++term) {
    const DoubleDouble scale = square_root(variances[term] * slopes);
    for (std::size_t column = term; column < problem.terms; ++column) {
      if (root.high[term][column] != 0) root[term].set(column, root[term][column] * scale);
    }
  }
  return Cholesky(std::move(root));
}

}  // namespace suitei::regression::detail
