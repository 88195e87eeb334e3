// A count with mean m = exp(eta) and variance m + m^2 / theta: Poisson's, about a rate that has a
// gamma law. The sum of n such counts has n times the mean and n times theta.

#include <cmath>

#include "regression/families/likelihood.h"
#include "stats/distributions.h"

namespace suitei::regression::detail {

const Likelihood& negative_binomial() {
  static const Likelihood law{
      .name = "negative-binomial",
      .link = Link::log,
      .parameters = {concentration("theta")},
      .is_discrete = true,
      .requirement = [](double y) -> std::string_view { return y >= 0 ? "" : "a count"; },
      .start = [](Outcome row) { return row.y + 0.3 / row.precision; },
      .work = [](Outcome row, double eta, const Parameters& theta) -> Working {
        const auto [y, n] = row;
        const double mean = std::exp(eta);
        const double excess = mean / theta[0];
        return {n * (y * eta - (theta[0] + y) * std::log1p(excess)), n * (y - mean) / (1 + excess),
                n * mean / (1 + excess)};
      },
      .log_constant =
          [](Outcome row, const Parameters& theta) {
            const double count = row.y * row.precision;
            return stats::log_rising_ratio(row.precision * theta[0], count) +
                   count * std::log(row.precision) - stats::log_factorial(count);
          },
      .variance = [](double mean, double n,
                     const Parameters& theta) { return mean * (1 + mean / theta[0]) / n; },
      .cdf =
          [](Outcome row, double mean, const Parameters& theta) {
            const auto [y, n] = row;
            return 1 -
                   stats::beta_cdf(std::round(y * n) + 1, n * theta[0], mean / (mean + theta[0]));
          }};
  return law;
}

}  // namespace suitei::regression::detail
