#include "regression/priors/slope_prior.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace suitei::regression::detail {

double SlopePrior::Cavity::log_evidence(double prior_variance) const {
  const double total = variance + prior_variance;
  return -(std::log(total) + mean * mean / total) / 2;
}

void SlopePrior::Shrinkage::add(double probability, const Shrinkage& other) {
  one_minus_k += probability * other.one_minus_k;
  k += probability * other.k;
  k_squared += probability * other.k_squared;
}

void SlopePrior::Shrinkage::add(double probability, const Cavity& cavity, double prior_variance) {
  const double inverse = 1 / (cavity.variance + prior_variance);
  const double factor = cavity.variance * inverse;
  add(probability, {prior_variance * inverse, factor, factor * factor});
}

SlopePrior::SlopePrior(std::size_t count, double observations)
    : observations_(observations), cavities_(count, {HUGE_VAL, 1}) {
  for (std::size_t one_in = 2; one_in <= 2 * count; one_in *= 2)
    slab_rates_.push_back(1 / static_cast<double>(one_in));
}

// The cavity is the posterior N(m, v) divided by the prior N(0, d): N(m / r, v / r), r = 1 - v / d.
double SlopePrior::update_cavities(std::span<const Marginal> marginals) {
  // Later updates are damped, since correlated weights would overshoot each other.
  const double step = ++updates_ <= 2 ? 1 : 0.6;
  double change = 0;
  for (std::size_t index = 0; index < cavities_.size(); ++index) {
    const auto [mean, variance, prior_variance] = marginals[index];
    const double r = std::max(1 - variance / prior_variance, 1e-12);
    const Cavity found{mean / r, variance / r};
    Cavity& cavity = cavities_[index];
    const double z = found.mean / std::sqrt(found.variance);
    const double old_z = cavity.mean / std::sqrt(cavity.variance);
    // A weight far out in the slab is not shrunk, so its z-score matters only in proportion.
    change = std::max(change, std::abs(z - old_z) / std::max(1.0, std::abs(z) / 4));
    cavity.variance = found.variance * std::pow(cavity.variance / found.variance, 1 - step);
    cavity.mean = (step == 1 ? z : std::lerp(old_z, z, step)) * std::sqrt(cavity.variance);
  }
  integrate_slabs();
  return change;
}

// Sums each t out on a grid of log t. Its half-Cauchy scale is four times the standard error that
// the weight would have alone.
void SlopePrior::integrate_slabs() {
  std::vector<double> variances;
  std::vector<double> log_priors;
  for (int step = -1; step < 45; ++step) {
    variances.push_back(std::pow(4 * std::exp(step), 2) / observations_);
    log_priors.push_back(log_half_cauchy(step));
  }
  std::vector<double> posterior = log_priors;
  const double log_prior_total = softmax(posterior);
  slab_log_evidences_.clear();
  slab_shrinkages_.clear();
  for (const Cavity& cavity : cavities_) {
    for (std::size_t at = 0; at < posterior.size(); ++at)
      posterior[at] = log_priors[at] + cavity.log_evidence(variances[at]);
    slab_log_evidences_.push_back(softmax(posterior) - log_prior_total);
    Shrinkage& shrinkage = slab_shrinkages_.emplace_back();
    for (std::size_t at = 0; at < posterior.size(); ++at)
      shrinkage.add(posterior[at], cavity, variances[at]);
  }
}

double SlopePrior::spike_variance(double log_scale) const {
  return std::exp(2 * log_scale) / static_cast<double>(cavities_.size());
}

// The mean over pi of the product over the weights of (1 - pi) spike + pi slab.
SlopePrior::Evidence SlopePrior::evidence(double log_scale) const {
  const double variance = spike_variance(log_scale);
  Evidence result{.spike = {}, .slab = {}, .rates = {0}};
  for (std::size_t index = 0; index < cavities_.size(); ++index) {
    const double log_spike = cavities_[index].log_evidence(variance);
    const double log_ratio = log_spike - slab_log_evidences_[index];
    const double smaller = std::exp(-std::min(std::abs(log_ratio), 100.0));
    result.spike.push_back(log_ratio > 0 ? 1 : smaller);
    result.slab.push_back(log_ratio > 0 ? smaller : 1);
    result.log_total += std::max(log_spike, slab_log_evidences_[index]);
    result.rates[0] += std::min(log_ratio, 0.0);
  }
  for (const double rate : std::span(slab_rates_).subspan(1)) {
    // No factor is below pi, so 32 of them cannot underflow, and share one logarithm.
    double sum = 0;
    double product = 1;
    for (std::size_t index = 0; index < cavities_.size(); ++index) {
      product *= (1 - rate) * result.spike[index] + rate * result.slab[index];
      if (index % 32 == 31) sum += std::log(std::exchange(product, 1));
    }
    result.rates.push_back(sum + std::log(product));
  }
  result.log_total += softmax(result.rates) - std::log(static_cast<double>(slab_rates_.size()));
  return result;
}

bool SlopePrior::beats_normal(double log_scale) const {
  if (updates_ == 0) return false;
  double normal = 0;
  for (const Cavity& cavity : cavities_) normal += cavity.log_evidence(spike_variance(log_scale));
  for (int step = 0; step < 12; ++step) {
    if (evidence(log_scale - step / 4.0).log_total > normal) return true;
  }
  return false;
}

// The range reaches from far below the least standard error to far above the largest estimate.
Quadrature SlopePrior::scale_posterior() const {
  const auto count = static_cast<double>(cavities_.size());
  double least = 1 / count;
  double most = least;
  for (const auto& [mean, variance] : cavities_) {
    least = std::min(least, variance);
    most = std::max(most, mean * mean);
  }
  return integrate(
      [&](double log_scale) { return evidence(log_scale).log_total + log_half_cauchy(log_scale); },
      std::log(least * count) / 2 - 10, std::log(most * count) / 2 + 5, 1e-3);
}

SlopePrior::Match SlopePrior::match(double log_scale) const {
  if (updates_ > 0) return match({{log_scale}, {1}, evidence(log_scale).log_total});
  const std::vector spike(cavities_.size(), spike_variance(log_scale));
  return {spike, spike};
}

// With cavity N(m, v), the posterior has mean E[1 - k] m and variance (E[1 - k] + m^2 Var[k] / v)
// v. A Normal prior of variance v c / (1 - c) gives mean c m and variance c v, so each of the two
// moments asks for its own c. No Normal prior reaches c = 1, so 1 - c is kept above E[k] / 10.
SlopePrior::Match SlopePrior::match(const Quadrature& log_scales) const {
  std::vector<Shrinkage> shrinkages(cavities_.size());
  for (std::size_t point = 0; point < log_scales.points.size(); ++point) {
    const Evidence found = evidence(log_scales.points[point]);
    const double variance = spike_variance(log_scales.points[point]);
    for (std::size_t index = 0; index < cavities_.size(); ++index) {
      double in_spike = found.rates[0];
      double in_slab = 0;
      for (std::size_t at = 1; at < slab_rates_.size(); ++at) {
        const double spike = (1 - slab_rates_[at]) * found.spike[index];
        const double slab = slab_rates_[at] * found.slab[index];
        const double scale = found.rates[at] / (spike + slab);
        in_spike += scale * spike;
        in_slab += scale * slab;
      }
      shrinkages[index].add(log_scales.shares[point] * in_spike, cavities_[index], variance);
      shrinkages[index].add(log_scales.shares[point] * in_slab, slab_shrinkages_[index]);
    }
  }
  Match result{{}, {}, log_scales.log_integral};
  for (std::size_t index = 0; index < cavities_.size(); ++index) {
    const auto [m, v] = cavities_[index];
    const auto [one_minus_k, k, k_squared] = shrinkages[index];
    const double extra = m * m / v * std::max(k_squared - k * k, 0.0);
    result.for_means.push_back(v * one_minus_k / k);
    result.for_spreads.push_back(v * (one_minus_k + extra) / std::max(k - extra, k / 10));
    result.correction -= cavities_[index].log_evidence(result.for_means.back());
  }
  return result;
}

}  // namespace suitei::regression::detail
