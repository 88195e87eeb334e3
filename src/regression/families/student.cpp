// y is eta plus `scale` times a t variable on `df` degrees of freedom. Both are estimated, so the
// fit is least squares where the noise is Normal, and passes over wild rows where it is not.

#include <cmath>
#include <numbers>

#include "regression/families/likelihood.h"
#include "stats/distributions.h"

namespace suitei::regression::detail {
namespace {

// The weight is that of the EM algorithm, times (df + 1) / (df + 3). Its expectation is then the
// Fisher information, while a wild row still counts for nothing.
Working student_work(Outcome row, double eta, const Parameters& parameters) {
  const auto [scale, df] = parameters;
  const double residual = row.y - eta;
  const double variance = scale * scale / row.precision;
  const double weight = (df + 1) / (df * variance + residual * residual);
  return {-(df + 1) / 2 * std::log1p(residual * residual / (df * variance)), weight * residual,
          weight * (df + 1) / (df + 3)};
}

}  // namespace

const Likelihood& student() {
  static const Likelihood law{
      .name = "student",
      .link = Link::identity,
      // 1 / sqrt(df) is the sine of its variable, so df runs from 1 to infinity. Its prior is
      // uniform.
      .parameters = {{"scale", -0.5, [](double log, double unit) { return unit * std::exp(log); },
                      [](double /*log*/) { return 0.0; }},
                     {"df", 0.5,
                      [](double angle, double /*unit*/) {
                        return 1 / std::fmax(std::pow(std::sin(angle), 2), 1e-12);
                      },
                      [](double angle) { return std::log(std::abs(std::cos(angle))); }}},
      .width = Width::by_likelihood,
      .requirement = [](double /*y*/) { return std::string_view(); },
      .start = [](Outcome row) { return row.y; },
      .work = student_work,
      .log_constant =
          [](Outcome row, const Parameters& parameters) {
            const auto [scale, df] = parameters;
            return stats::log_rising_ratio(df / 2, 0.5) +
                   std::log(row.precision / (2 * std::numbers::pi * scale * scale)) / 2;
          },
      .variance = [](double /*mean*/, double n,
                     const Parameters& parameters) { return parameters[0] * parameters[0] / n; },
      .tail_df = [](const Parameters& parameters) { return parameters[1]; },
      .cdf =
          [](Outcome row, double mean, const Parameters& parameters) {
            const auto [scale, df] = parameters;
            return stats::t_cdf((row.y - mean) * std::sqrt(row.precision) / scale, df);
          }};
  return law;
}

}  // namespace suitei::regression::detail
