#include "regression/priors/standardise.h"

#include <algorithm>
#include <optional>

namespace suitei::regression::detail {
namespace {

using Binomial = std::vector<std::pair<Monomial, Summand>>;
using TermOfMonomial = std::map<Monomial, std::size_t>;

Binomial times_binomial(const Binomial& sum, const std::string& base, unsigned power,
                        DoubleDouble mean) {
  Binomial product;
  for (auto [monomial, summand] : sum) {
    for (unsigned lower = power; lower > 0; --lower) {
      product.emplace_back(monomial, summand).first[base] = lower;
      const DoubleDouble step = mean * lower / (power - lower + 1);
      summand.plus *= step;
      summand.minus *= -step;
    }
    product.emplace_back(std::move(monomial), summand);
  }
  return product;
}

// Nothing unless every lower monomial is among the `centred` terms. The constant comes last.
std::optional<std::vector<Summand>> expand_about_means(const Monomial& monomial, std::size_t term,
                                                       const Means& means,
                                                       const TermOfMonomial& centred) {
  // The work for a term is the square of this.
  constexpr std::size_t most_summands = 256;
  Binomial sum(1);
  for (const auto& [base, power] : monomial) {
    if (!means.contains(base) || sum.size() * (power + 1) > most_summands) return std::nullopt;
    sum = times_binomial(sum, base, power, means.at(base));
  }
  std::vector<Summand> result = {{term}};
  for (auto& [lower, summand] : std::span(sum).subspan(1)) {
    const auto found = centred.find(lower);
    if (found == centred.end()) return std::nullopt;
    result.emplace_back(summand).term = found->second;
  }
  return result;
}

}  // namespace

Means means_by_name(std::span<const Monomial> monomials, std::span<const DoubleDouble> means) {
  Means result;
  for (std::size_t term = 0; term < monomials.size(); ++term) {
    const Monomial& monomial = monomials[term];
    if (monomial.size() == 1 && monomial.begin()->second == 1)
      result.emplace(monomial.begin()->first, means[term]);
  }
  return result;
}

Centring centre_monomials(std::span<const Monomial> monomials, const Means& means,
                          bool are_centred) {
  Centring result;
  TermOfMonomial centred;
  if (are_centred) centred[{}] = 0;
  for (const Monomial& monomial : monomials) {
    const std::size_t term = result.size();
    auto expansion = expand_about_means(monomial, term, means, centred);
    if (expansion) centred.emplace(monomial, term);
    if (expansion && are_centred && !monomial.empty()) expansion->pop_back();
    result.push_back(expansion.value_or(std::vector<Summand>{{term}}));
  }
  return result;
}

DoubleDouble centred_squares(const NormalEquations& problem, std::span<const Summand> column) {
  DoubleDouble squares;
  for (const Summand& a : column) {
    for (const Summand& b : column)
      squares += a.minus * problem.gram.symmetric(a.term, b.term) * b.minus;
  }
  return squares.high > problem.tolerances[column[0].term] ? squares : 0;
}

Cholesky scaling_root(const Centring& centring, std::span<const DoubleDouble> scales) {
  WideMatrix root(centring.size(), centring.size());
  for (std::size_t term = 0; term < centring.size(); ++term) {
    for (const Summand& summand : centring[term])
      root[summand.term].set(term, summand.plus * scales[summand.term]);
  }
  return Cholesky(std::move(root));
}

Cholesky standardising_root(const NormalEquations& problem, std::span<const Monomial> monomials) {
  const Centring centring =
      centre_monomials(monomials, means_by_name(monomials, problem.means), problem.is_centred());
  WideVector scales(problem.terms);
  for (std::size_t term = problem.intercept ? 1 : 0; term < problem.terms; ++term) {
    scales[term] = centred_squares(problem, centring[term]) / problem.observations;
  }
  const auto slopes =
      static_cast<double>(problem.terms - std::ranges::count(scales, DoubleDouble()));
  for (DoubleDouble& scale : scales) scale = square_root(scale * slopes);
  return scaling_root(centring, scales);
}

}  // namespace suitei::regression::detail
