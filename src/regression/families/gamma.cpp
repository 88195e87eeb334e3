// A positive amount with mean m = exp(eta) and variance m^2 / shape. The mean of n such amounts has
// n times the shape.

#include <cmath>

#include "regression/families/likelihood.h"
#include "stats/distributions.h"

namespace suitei::regression::detail {

const Likelihood& gamma() {
  static const Likelihood law{
      .name = "gamma",
      .link = Link::log,
      .parameters = {{"shape", 0, [](double log, double /*unit*/) { return std::exp(log); },
                      [](double /*log*/) { return 0.0; }}},
      .width = Width::by_pearson,
      .requirement = [](double y) -> std::string_view { return y > 0 ? "" : "above 0"; },
      .start = [](Outcome row) { return row.y; },
      .work = [](Outcome row, double eta, const Parameters& shape) -> Working {
        const double a = shape[0] * row.precision;
        const double log_ratio = std::log(row.y) - eta;
        const double excess = std::expm1(log_ratio);
        return {a * (log_ratio - excess), a * excess, a};
      },
      .log_constant =
          [](Outcome row, const Parameters& shape) {
            return stats::log_gamma_peak(shape[0] * row.precision) - std::log(row.y);
          },
      .variance = [](double mean, double n,
                     const Parameters& shape) { return mean * mean / (shape[0] * n); },
      .cdf =
          [](Outcome row, double mean, const Parameters& shape) {
            const double a = shape[0] * row.precision;
            return stats::gamma_cdf(a, a * row.y / mean);
          }};
  return law;
}

}  // namespace suitei::regression::detail
