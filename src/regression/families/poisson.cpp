// A count k with mean n exp(eta), where n is the precision. Here y = k / n.

#include <cmath>

#include "regression/families/likelihood.h"
#include "stats/distributions.h"

namespace suitei::regression::detail {

const Likelihood& poisson() {
  static const Likelihood law{
      .name = "poisson",
      .link = Link::log,
      .is_discrete = true,
      .is_canonical = true,
      .overdispersed = &negative_binomial(),
      .requirement = [](double y) -> std::string_view { return y >= 0 ? "" : "a count"; },
      .start = [](Outcome row) { return row.y + 0.3 / row.precision; },
      .work = [](Outcome row, double eta, const Parameters& /*none*/) -> Working {
        const auto [y, n] = row;
        const double mean = std::exp(eta);
        return {n * (y * eta - mean), n * (y - mean), n * mean};
      },
      .log_constant =
          [](Outcome row, const Parameters& /*none*/) {
            const double count = row.y * row.precision;
            return count * std::log(row.precision) - stats::log_factorial(count);
          },
      .variance = [](double mean, double n, const Parameters& /*none*/) { return mean / n; },
      .cdf =
          [](Outcome row, double mean, const Parameters& /*none*/) {
            return 1 -
                   stats::gamma_cdf(std::round(row.y * row.precision) + 1, mean * row.precision);
          }};
  return law;
}

}  // namespace suitei::regression::detail
