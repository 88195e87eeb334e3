// k successes in n trials, each with probability p = 1 / (1 + exp(-eta)). Here y = k / n.

#include <algorithm>
#include <cmath>

#include "regression/families/likelihood.h"
#include "stats/distributions.h"

namespace suitei::regression::detail {

namespace {

Working binomial_work(Outcome row, double eta, const Parameters& /*none*/) {
  // Both p and 1 - p keep their digits, however far eta is from zero.
  const double odds = std::exp(-std::abs(eta));
  const double likelier = 1 / (1 + odds);
  const double p = eta > 0 ? likelier : odds * likelier;
  const double q = eta > 0 ? odds * likelier : likelier;
  const auto [y, n] = row;
  return {n * (y * eta - std::max(eta, 0.0) + std::log(likelier)), n * (y * q - (1 - y) * p),
          n * p * q};
}

double log_choose(Outcome row) {
  const auto [y, n] = row;
  if (n == 1 || y == 0 || y == 1) return 0;
  return stats::log_factorial(n) - stats::log_factorial(y * n) - stats::log_factorial(n - y * n);
}

double binomial_cdf(Outcome row, double p, const Parameters& /*none*/) {
  const double k = std::round(row.y * row.precision);
  return k >= row.precision ? 1 : stats::beta_cdf(row.precision - k, k + 1, 1 - p);
}

// Each row draws its own probability from a beta law, with mean p and the sum of its two shapes,
// phi. The variance is then (phi + n) / (phi + 1) times the binomial's.
double beta_binomial_inflation(double n, double phi) { return (phi + n) / (phi + 1); }

Working beta_binomial_work(Outcome row, double eta, const Parameters& phi) {
  const auto [y, n] = row;
  const double a = phi[0] * inverse_link(Link::logit, eta);
  const double b = phi[0] * inverse_link(Link::logit, -eta);
  const Working plain = binomial_work(row, eta, phi);
  return {
      plain.log_kernel + stats::log_rising_ratio(a, y * n) + stats::log_rising_ratio(b, n - y * n),
      a * b / phi[0] * (stats::digamma_rise(a, y * n) - stats::digamma_rise(b, n - y * n)),
      plain.weight / beta_binomial_inflation(n, phi[0])};
}

double beta_binomial_cdf(Outcome row, double p, const Parameters& phi) {
  constexpr double most_summed = 1000;
  const double n = row.precision;
  const double last = std::round(row.y * n);
  if (last >= n) return 1;
  if (last > most_summed) {
    // The beta law with the same mean and variance.
    const double shapes = n / beta_binomial_inflation(n, phi[0]) - 1;
    return stats::beta_cdf(shapes * p, shapes * (1 - p), (last + 0.5) / n);
  }
  const double a = phi[0] * p;
  const double b = phi[0] - a;
  double log_mass =
      n * std::log1p(-p) + stats::log_rising_ratio(b, n) - stats::log_rising_ratio(phi[0], n);
  double sum = std::exp(log_mass);
  for (int count = 0; count < last; ++count) {
    const double k = count;
    log_mass += std::log((n - k) / (k + 1) * (a + k) / (b + n - k - 1));
    sum += std::exp(log_mass);
  }
  return sum;
}

std::string_view proportion_requirement(double y) {
  return y >= 0 && y <= 1 ? "" : "a proportion, from 0 to 1";
}

double proportion_start(Outcome row) { return (row.y * row.precision + 0.5) / (row.precision + 1); }

const Likelihood& beta_binomial() {
  static const Likelihood law{.name = "beta-binomial",
                              .link = Link::logit,
                              .parameters = {concentration("phi")},
                              .is_discrete = true,
                              .requirement = proportion_requirement,
                              .start = proportion_start,
                              .work = beta_binomial_work,
                              .log_constant =
                                  [](Outcome row, const Parameters& phi) {
                                    return log_choose(row) -
                                           stats::log_rising_ratio(phi[0], row.precision);
                                  },
                              .variance =
                                  [](double p, double n, const Parameters& phi) {
                                    return p * (1 - p) / n * beta_binomial_inflation(n, phi[0]);
                                  },
                              .cdf = beta_binomial_cdf};
  return law;
}

}  // namespace

const Likelihood& binomial() {
  static const Likelihood law{
      .name = "binomial",
      .link = Link::logit,
      .is_discrete = true,
      .is_canonical = true,
      .overdispersed = &beta_binomial(),
      .requirement = proportion_requirement,
      .start = proportion_start,
      .work = binomial_work,
      .log_constant = [](Outcome row, const Parameters& /*none*/) { return log_choose(row); },
      .variance = [](double p, double n, const Parameters& /*none*/) { return p * (1 - p) / n; },
      .cdf = binomial_cdf};
  return law;
}

}  // namespace suitei::regression::detail
