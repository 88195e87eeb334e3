#include "regression/solvers/posterior.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "linalg/kernels.h"
#include "suitei/error.h"

namespace suitei::regression::detail {

WideMatrix Posterior::means(const LinearForms& forms) const {
  WideMatrix sums(1, forms.size());
  for (std::size_t term = 0; term < forms.terms.rows(); ++term)
    add_scaled(sums[0], weights[term], forms.terms[term], forms.size());
  return sums;
}

Projection Posterior::project(const LinearForms& forms) const { return {*this, forms}; }

std::vector<double> Posterior::rough_leverages(const LinearForms& forms) const {
  const Projection projection = project(forms);
  std::vector<double> result;
  while (result.size() < forms.size()) result.push_back(projection.leverage(result.size()));
  return result;
}

Posterior::Covariance Posterior::covariance(const LinearForms& forms) const {
  if (shares.size() == 1) return {within_covariance(forms), Matrix(forms.size(), forms.size())};
  Matrix offsets = marginals(forms).offsets.transposed();
  for (std::size_t component = 0; component < shares.size(); ++component) {
    for (double& offset : std::span(offsets[component], forms.size()))
      offset *= std::sqrt(shares[component]);
  }
  return {within_covariance(forms), multiply(offsets.transposed(), offsets)};
}

// Picks a component, draws its noise precision from a Gamma law, and then the Normal errors.
Draws Posterior::draw(const LinearForms& forms, std::size_t count, Random& random) const {
  const WideMatrix centres = means(forms);
  const Sampler add_errors = sampler(forms);
  Draws draws;
  std::vector<double>& values = draws.coefficients;
  values.reserve(count * forms.size());
  for (std::size_t index = 0; index < count; ++index) {
    std::size_t component = 0;
    for (double left = random.uniform(); component + 1 < shares.size(); ++component) {
      left -= shares[component];
      if (left < 0) break;
    }
    const double precision = std::isinf(df) ? 1 : draw_gamma(df / 2, random) / (df / 2);
    draws.noise_sd.push_back(std::sqrt(noise_variances[component] / precision));
    values.insert(values.end(), centres.high[0], centres.high[0] + forms.size());
    add_errors(component, draws.noise_sd.back(), random, &values[index * forms.size()]);
  }
  return draws;
}

Projection::Projection(const Posterior& posterior, const LinearForms& forms)
    : posterior_(posterior),
      marginals_(posterior.marginals(forms)),
      first_scratch_(posterior.shares.size()),
      second_scratch_(posterior.shares.size()) {}

double Projection::leverage(std::size_t index) const {
  return dot(marginals_.leverages[index], posterior_.shares.data(), posterior_.shares.size());
}

void Projection::add_leverage(std::size_t index, double amount) {
  for (double& value : std::span(marginals_.leverages[index], marginals_.leverages.columns()))
    value += amount;
}

Projection::Spread Projection::spread(std::size_t index, double noise, const Coverage* coverage) {
  const std::vector<double>& shares = posterior_.shares;
  std::vector<double>& scales = first_scratch_;
  const std::span centres(marginals_.offsets[index], shares.size());
  double within = 0;
  double between = 0;
  for (std::size_t component = 0; component < shares.size(); ++component) {
    scales[component] =
        posterior_.noise_variances[component] * (noise + marginals_.leverages[index][component]);
    within += shares[component] * scales[component];
    between += shares[component] * centres[component] * centres[component];
  }
  Spread result;
  result.sd = std::sqrt((within == 0 ? 0 : within * t_variance(posterior_.df)) + between);
  result.scale = std::sqrt(within + between);
  if (coverage == nullptr) return result;
  if (shares.size() == 1) {
    result.upper = coverage->half_width * std::sqrt(within);
    result.lower = -result.upper;
    return result;
  }
  std::vector<double>& mirrored = second_scratch_;
  for (double& scale : scales) scale = std::sqrt(scale);
  std::ranges::transform(centres, mirrored.begin(), std::negate<>());
  const double tail = (1 - coverage->level) / 2;
  result.lower = posterior_.quantiles_.lower(tail, -coverage->half_width, shares, centres, scales);
  result.upper =
      -posterior_.quantiles_.lower(tail, -coverage->half_width, shares, mirrored, scales);
  return result;
}

// Within a component the error is r / (1 - h), with h the leverage. Without the observation, the
// component's share is divided by the density with which it would have predicted it.
double Projection::held_out_error(std::size_t index, double residual, double precision) {
  const double df = posterior_.df;
  std::vector<double>& errors = first_scratch_;
  std::vector<double>& log_shares = second_scratch_;
  for (std::size_t component = 0; component < errors.size(); ++component) {
    const double free = 1 - precision * marginals_.leverages[index][component];
    const double variance = posterior_.noise_variances[component];
    const bool is_defined = free > 1e-13;
    errors[component] = is_defined ? (residual - marginals_.offsets[index][component]) / free : 0;
    if (errors.size() == 1) return is_defined ? errors[0] : not_available;
    const double squared = precision * errors[component] * errors[component] * free / variance;
    const double surprise =
        std::isinf(df) ? squared : (1 - df) * std::log1p(-std::min(squared / df, 1 - 1e-15));
    log_shares[component] = is_defined ? std::log(posterior_.shares[component]) +
                                             (std::log(variance / free) + surprise) / 2
                                       : -HUGE_VAL;
  }
  const double largest = std::ranges::max(log_shares);
  double total = 0;
  double error = 0;
  for (std::size_t component = 0; component < errors.size(); ++component) {
    const double share = std::exp(log_shares[component] - largest);
    total += share;
    error += share * errors[component];
  }
  return error / total;
}

void check_level(double level) {
  if (!(level > 0 && level < 1)) {
    throw InvalidArgument(fmt::format("the level must lie between 0 and 1, not {}", level),
                          "0.95 gives 95% intervals");
  }
}

}  // namespace suitei::regression::detail
