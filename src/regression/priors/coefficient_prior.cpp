#include "regression/priors/coefficient_prior.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <tuple>

#include "regression/priors/prior.h"
#include "regression/priors/weak_prior.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

constexpr double coefficient_scale = 2.5;
constexpr double coefficient_df = 7;

// Only 0 and 1 have a mean square that equals their mean.
bool is_indicator(const NormalEquations& problem, std::size_t term) {
  const double mean = problem.means[term].high;
  const double mean_square =
      problem.whole_squares[term] / problem.weight + (problem.is_centred() ? mean * mean : 0);
  return std::abs(mean_square - mean) < 1e-12 * mean;
}

using SparseTerms = std::map<std::size_t, double>;

// gram += multiple * a b', in the upper triangle.
void add_outer(WideMatrix& gram, double multiple, const SparseTerms& a, const SparseTerms& b) {
  for (const auto& [i, left] : a) {
    for (auto at = b.lower_bound(i); at != b.end(); ++at)
      gram[i].set(at->first, gram[i][at->first] + two_product(left, at->second) * multiple);
  }
}

}  // namespace

CoefficientPrior::CoefficientPrior(const Prior& prior, const Totals& totals,
                                   const Selection& selection, const NormalEquations& problem,
                                   double unit, const std::vector<bool>& shrunk) {
  const double log_root_two_pi = std::log(2 * std::numbers::pi) / 2;
  if (replaces_default(prior)) {
    add_stated(prior, problem);
    log_constant_ -= static_cast<double>(pools_.size()) * log_root_two_pi;
    return;
  }
  df_ = coefficient_df;
  const double log_peak = log_rising_ratio(coefficient_df / 2, 0.5) - log_root_two_pi;
  const Centring centring = centre_monomials(
      selection.monomials, means_by_name(selection.monomials, problem.means), problem.is_centred());
  WideVector scales = plain_scales(totals, problem, centring);
  const std::size_t first = problem.intercept ? 1 : 0;
  for (std::size_t term = first; term < problem.terms; ++term) {
    scales[term] *= std::sqrt(problem.observations / problem.weight);
    if (scales[term] > 0 && is_indicator(problem, term)) scales[term] = 1;
    scales[term] *= 1 / (coefficient_scale * unit);
  }
  const Cholesky root = scaling_root(centring, scales);

  const Basis& basis = totals.layout.basis();
  std::map<std::size_t, Pool> factors;
  for (std::size_t term = first; term < problem.terms; ++term) {
    if (shrunk[term] || !root.is_kept(term)) continue;
    Deviate deviate;
    for (std::size_t other = term; other < problem.terms; ++other) {
      if (root[term].high[other] != 0) deviate.factors.emplace_back(other, root[term].high[other]);
    }
    log_constant_ += log_peak + std::log(scales[term].high);
    const std::size_t source = totals.layout.term_of(selection.columns[term - first]);
    if (problem.sites[term].grouping && basis.terms[source].size() == 1 &&
        totals.layout.width_of(basis.terms[source][0]) > 2) {
      factors[source].push_back(std::move(deviate));
    } else {
      pools_.push_back({std::move(deviate)});
    }
  }
  for (auto& [source, levels] : factors) {
    // The reference level's effect is zero. Integrating the levels' mean out gives the constant.
    if (!basis.contrasted[source].empty()) levels.emplace_back();
    log_constant_ += log_peak + log_root_two_pi - std::log(levels.size()) / 2;
    pools_.push_back(std::move(levels));
  }
}

void CoefficientPrior::add_stated(const Prior& prior, const NormalEquations& problem) {
  const auto expand = [&](std::vector<double> numbers, std::string_view name) {
    if (numbers.size() <= 1) numbers.resize(problem.terms, numbers.empty() ? 0 : numbers[0]);
    if (numbers.size() == problem.terms) return numbers;
    throw InvalidArgument(
        fmt::format("{} has {} numbers, but the model has {} terms", name, numbers.size(),
                    problem.terms),
        "give one number, or one for each term; only the family gaussian takes a matrix");
  };
  std::vector<double> precisions =
      expand(prior.ridge ? std::vector{*prior.ridge} : prior.weight_precision, "weight_precision");
  const std::vector<double> means = expand(prior.weight_mean, "weight_mean");
  if (prior.ridge && problem.intercept) precisions[0] = 0;
  for (std::size_t term = 0; term < problem.terms; ++term) {
    if (precisions[term] < 0) throw InvalidArgument("weight_precision must not be negative");
    if (precisions[term] == 0) continue;
    const double root = std::sqrt(precisions[term]);
    pools_.push_back({Deviate{{{term, root}}, root * means[term]}});
    log_constant_ += std::log(root);
  }
}

void CoefficientPrior::evaluate(const Pool& pool, std::span<const double> coefficients,
                                std::vector<double>& values) {
  values.clear();
  for (const Deviate& deviate : pool) {
    double& value = values.emplace_back(-deviate.constant);
    for (const auto& [term, factor] : deviate.factors) value += factor * coefficients[term];
  }
  if (pool.size() == 1) return;
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(pool.size());
  for (double& value : values) value -= mean;
}

double CoefficientPrior::precision_at(double value) const {
  return df_ ? (*df_ + 1) / (*df_ + value * value) : 1;
}

double CoefficientPrior::log_density(std::span<const double> coefficients,
                                     std::span<double> gradient) const {
  double sum = log_constant_;
  std::vector<double> values;
  for (const Pool& pool : pools_) {
    evaluate(pool, coefficients, values);
    double mean_slope = 0;
    for (const double value : values) {
      sum -= (df_ ? (*df_ + 1) * std::log1p(value * value / *df_) : value * value) / 2;
      if (pool.size() > 1)
        mean_slope += precision_at(value) * value / static_cast<double>(pool.size());
    }
    for (std::size_t at = 0; !gradient.empty() && at < pool.size(); ++at) {
      for (const auto& [term, factor] : pool[at].factors)
        gradient[term] -= factor * (precision_at(values[at]) * values[at] - mean_slope);
    }
  }
  return sum;
}

// With deviates f, precisions p and a pool's mean deviate c, the precision is the sum of
// p (f - c)(f - c)'. Multiplying that out keeps its cost to the square of the number of levels.
void CoefficientPrior::add_to(NormalEquations& problem, std::span<const double> coefficients,
                              double strength) const {
  if (is_flat()) return;
  std::vector<double> values;
  for (const Pool& pool : pools_) {
    evaluate(pool, coefficients, values);
    SparseTerms mean;
    SparseTerms weighted;
    double total = 0;
    for (std::size_t at = 0; at < pool.size(); ++at) {
      SparseTerms factors(pool[at].factors.begin(), pool[at].factors.end());
      // The raw intercept is the problem's first weight, less the others times their centres.
      for (std::size_t term = 1; problem.intercept && factors.contains(0) && term < problem.terms;
           ++term)
        factors[term] -= factors[0] * problem.centres[term].high;
      const double precision = strength * precision_at(values[at]);
      add_outer(problem.gram, precision, factors, factors);
      total += precision;
      for (const auto& [term, factor] : factors) {
        mean[term] += factor / static_cast<double>(pool.size());
        weighted[term] += precision * factor;
      }
    }
    if (pool.size() == 1) continue;
    add_outer(problem.gram, -1, mean, weighted);
    add_outer(problem.gram, -1, weighted, mean);
    add_outer(problem.gram, total, mean, mean);
  }
  std::vector<double> gradient(problem.terms);
  std::ignore = log_density(coefficients, gradient);
  for (std::size_t term = 0; term < problem.terms; ++term) {
    const DoubleDouble slope = gradient[term] - problem.centres[term] * gradient[0];
    problem.gram[term].set(problem.terms, problem.gram[term][problem.terms] + slope * strength);
  }
}

}  // namespace suitei::regression::detail
