#include "regression/priors/slope_prior.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace suitei::regression::detail {
namespace {

// A slope that stands out has a half-Cauchy scale about this many times the standard error that it
// would have alone.
constexpr double outstanding_errors = 4;

// Less a constant.
double log_likelihood(const Cavity& cavity, double prior_variance) {
  const double variance = cavity.variance + prior_variance;
  return -(std::log(variance) + cavity.estimate * cavity.estimate / variance) / 2;
}

// Turns logarithms into shares, and returns the log of their sum.
double exponentiate(std::vector<double>& values) {
  const double top = std::ranges::max(values);
  for (double& value : values) value = std::exp(value - top);
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return top + std::log(total);
}

}  // namespace

double log_half_cauchy(double log_scale) {
  return -std::log(std::numbers::pi * std::cosh(log_scale));
}

void SlopePrior::Shrinkage::add(double weight, const Shrinkage& other) {
  kept += weight * other.kept;
  lost += weight * other.lost;
  lost_squared += weight * other.lost_squared;
}

SlopePrior::Shrinkage SlopePrior::shrinkage(const Cavity& cavity, double variance) {
  const double inverse = 1 / (cavity.variance + variance);
  const double lost = cavity.variance * inverse;
  return {variance * inverse, lost, lost * lost};
}

SlopePrior::SlopePrior(std::vector<Cavity> cavities, double observations)
    : cavities_(std::move(cavities)), rates_{0} {
  for (std::size_t one_in = 2; one_in <= 2 * cavities_.size(); one_in *= 2)
    rates_.push_back(1 / static_cast<double>(one_in));
  rate_priors_.assign(rates_.size(), 1 / static_cast<double>(rates_.size()));

  std::vector<double> variances;
  std::vector<double> log_priors;
  for (int step = -1; step < 45; ++step) {
    variances.push_back(std::pow(outstanding_errors * std::exp(step), 2) / observations);
    log_priors.push_back(log_half_cauchy(step));
  }
  std::vector<double> shares = log_priors;
  const double log_total = exponentiate(shares);
  for (const Cavity& cavity : cavities_) {
    shares = log_priors;
    for (std::size_t at = 0; at < shares.size(); ++at)
      shares[at] += log_likelihood(cavity, variances[at]);
    log_likelihoods_.push_back(exponentiate(shares) - log_total);
    Shrinkage& mean = shrinkages_.emplace_back();
    for (std::size_t at = 0; at < shares.size(); ++at)
      mean.add(shares[at], shrinkage(cavity, variances[at]));
  }
}

double SlopePrior::common_variance(double log_scale) const {
  return std::exp(2 * log_scale) / static_cast<double>(cavities_.size());
}

SlopePrior::Odds SlopePrior::odds(double log_scale) const {
  const double variance = common_variance(log_scale);
  Odds result;
  double log_all_common = 0;
  for (std::size_t slope = 0; slope < cavities_.size(); ++slope) {
    const double common = log_likelihood(cavities_[slope], variance);
    const double gap = common - log_likelihoods_[slope];
    const double smaller = std::exp(-std::min(std::abs(gap), 100.0));
    result.common.push_back(gap > 0 ? 1 : smaller);
    result.outstanding.push_back(gap > 0 ? smaller : 1);
    result.log_evidence += std::max(common, log_likelihoods_[slope]);
    log_all_common += std::min(gap, 0.0);
  }
  result.shares = {log_all_common + std::log(rate_priors_[0])};
  for (std::size_t at = 1; at < rates_.size(); ++at) {
    // No factor is below the rate, so one logarithm serves many.
    double sum = 0;
    double product = rate_priors_[at];
    for (std::size_t slope = 0; slope < cavities_.size(); ++slope) {
      product *= (1 - rates_[at]) * result.common[slope] + rates_[at] * result.outstanding[slope];
      if (slope % 32 == 31) sum += std::log(std::exchange(product, 1));
    }
    result.shares.push_back(sum + std::log(product));
  }
  result.log_evidence += exponentiate(result.shares);
  return result;
}

stats::Quadrature SlopePrior::given(double log_scale) const {
  return {{log_scale}, {1}, odds(log_scale).log_evidence};
}

bool SlopePrior::beats_normal(double log_scale) const {
  double normal = 0;
  for (const Cavity& cavity : cavities_)
    normal += log_likelihood(cavity, common_variance(log_scale));
  for (int step = 0; step < 12; ++step) {
    if (odds(log_scale - step / 4.0).log_evidence > normal) return true;
  }
  return false;
}

// Far below the least error every scale gives the same answer, and far above the largest estimate
// none has any mass.
stats::Quadrature SlopePrior::integrated() const {
  const auto count = static_cast<double>(cavities_.size());
  double least = 1 / count;
  double most = least;
  for (const auto& [estimate, variance] : cavities_) {
    least = std::min(least, variance);
    most = std::max(most, estimate * estimate);
  }
  return stats::integrate(
      [&](double log_scale) { return odds(log_scale).log_evidence + log_half_cauchy(log_scale); },
      std::log(least * count) / 2 - 10, std::log(most * count) / 2 + 5, 1e-3);
}

SlopePrior::Match SlopePrior::match(const stats::Quadrature& log_scales) const {
  std::vector<Shrinkage> means(cavities_.size());
  for (std::size_t point = 0; point < log_scales.points.size(); ++point) {
    const Odds found = odds(log_scales.points[point]);
    const double variance = common_variance(log_scales.points[point]);
    for (std::size_t slope = 0; slope < means.size(); ++slope) {
      double common = found.shares[0];
      double outstanding = 0;
      for (std::size_t at = 1; at < rates_.size(); ++at) {
        const double in = (1 - rates_[at]) * found.common[slope];
        const double out = rates_[at] * found.outstanding[slope];
        const double scale = found.shares[at] / (in + out);
        common += scale * in;
        outstanding += scale * out;
      }
      means[slope].add(log_scales.shares[point] * common, shrinkage(cavities_[slope], variance));
      means[slope].add(log_scales.shares[point] * outstanding, shrinkages_[slope]);
    }
  }
  Match result{{}, {}, log_scales.log_integral};
  for (std::size_t slope = 0; slope < means.size(); ++slope) {
    const auto [estimate, variance] = cavities_[slope];
    const auto [kept, lost, lost_squared] = means[slope];
    // Doubt about the shrinkage widens the posterior. A Normal prior can widen it only so far.
    const double doubt = estimate * estimate / variance * std::max(lost_squared - lost * lost, 0.0);
    result.for_means.push_back(variance * kept / lost);
    result.for_spreads.push_back(variance * (kept + doubt) / std::max(lost - doubt, lost / 10));
    result.correction -= log_likelihood(cavities_[slope], result.for_means.back());
  }
  return result;
}

}  // namespace suitei::regression::detail
