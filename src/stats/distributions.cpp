#include "stats/distributions.h"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <limits>
#include <numbers>

namespace suitei::stats {
namespace {

namespace policies = boost::math::policies;

// Out-of-range arguments give NaN or infinity, not an exception.
constexpr policies::policy<
    policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>, policies::promote_double<false>>
    quietly;

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

// With more degrees of freedom than this, Student's t is Normal to double precision.
constexpr double normal_df = 1e15;

// The table runs over u = |t| / (|t| + stretch), from 0 to 1.
constexpr std::size_t table_cells = 1024;
constexpr double table_stretch = 3;

// From here on, log Gamma(x) is (x - 1/2) log x - x + log(2 pi) / 2 + stirling_rest(x), to 1e-15.
constexpr double stirling_from = 50;

double stirling_rest(double x) {
  const double square = 1 / (x * x);
  return (1.0 / 12 - square * (1.0 / 360 - square / 1260)) / x;
}

}  // namespace

double two_sided_quantile(double level, double df) {
  if (!(df > 0)) return undefined;
  if (df > normal_df) return std::numbers::sqrt2 * boost::math::erf_inv(level, quietly);
  double rest = 0;
  const double share = boost::math::ibeta_inv(0.5, df / 2, level, &rest, quietly);
  return std::sqrt(df * share / rest);
}

double two_sided_p_value(double t, double df) { return f_test_p_value(t * t, 1, df); }

double f_test_p_value(double f, double numerator_df, double denominator_df) {
  if (!(f >= 0 && numerator_df > 0 && denominator_df > 0)) return undefined;
  if (denominator_df > normal_df)
    return std::isinf(f) ? 0
                         : boost::math::gamma_q(numerator_df / 2, numerator_df * f / 2, quietly);
  const double ratio = numerator_df * f / denominator_df;
  if (ratio < 1) {
    return boost::math::ibetac(numerator_df / 2, denominator_df / 2, ratio / (1 + ratio), quietly);
  }
  return boost::math::ibeta(denominator_df / 2, numerator_df / 2, 1 / (1 + ratio), quietly);
}

double t_variance(double df) {
  if (!(df > 0)) return undefined;
  return df > 2 ? 1 / (1 - 2 / df) : std::numeric_limits<double>::infinity();
}

double log_gamma(double x) { return boost::math::lgamma(x, quietly); }

double log_factorial(double k) {
  static const auto table = [] {
    std::array<double, 256> logs{};
    for (std::size_t at = 0; at < logs.size(); ++at)
      logs[at] = log_gamma(static_cast<double>(at) + 1);
    return logs;
  }();
  return k >= 0 && k < table.size() && k == std::floor(k) ? table[static_cast<std::size_t>(k)]
                                                          : log_gamma(k + 1);
}

double log_rising_ratio(double a, double k) {
  if (k == 0 || k == 1) return 0;
  if (a < stirling_from) return log_gamma(a + k) - log_gamma(a) - k * std::log(a);
  return (a + k - 0.5) * std::log1p(k / a) - k + stirling_rest(a + k) - stirling_rest(a);
}

double digamma_rise(double a, double k) {
  if (k == 0) return 0;
  if (a < 1000) return boost::math::digamma(a + k, quietly) - boost::math::digamma(a, quietly);
  return std::log1p(k / a) + k / (2 * a * (a + k)) + (1 / (a * a) - 1 / ((a + k) * (a + k))) / 12;
}

double log_gamma_peak(double a) {
  if (a < stirling_from) return a * std::log(a) - a - log_gamma(a);
  return std::log(a / (2 * std::numbers::pi)) / 2 - stirling_rest(a);
}

double gamma_cdf(double shape, double x) {
  // Boost's series grow with the shape. Wilson and Hilferty's cube root errs by under 0.01 / shape.
  if (shape > 1e5) {
    const double z = (std::cbrt(x / shape) - 1 + 1 / (9 * shape)) * 3 * std::sqrt(shape);
    return std::erfc(-z / std::numbers::sqrt2) / 2;
  }
  return std::isinf(x) ? 1 : boost::math::gamma_p(shape, x, quietly);
}

double beta_cdf(double a, double b, double x) { return boost::math::ibeta(a, b, x, quietly); }

double t_cdf(double t, double df) {
  const double tail = two_sided_p_value(t, df) / 2;
  return t < 0 ? tail : 1 - tail;
}

double log_half_t(double log_scale, double df) {
  const double constant = std::numbers::ln2 + log_gamma((df + 1) / 2) - log_gamma(df / 2) -
                          std::log(df * std::numbers::pi) / 2;
  return constant + log_scale - (df + 1) / 2 * std::log1p(std::exp(2 * log_scale) / df);
}

double log_half_cauchy(double log_scale) {
  return -std::log(std::numbers::pi * std::cosh(log_scale));
}

// Marsaglia and Tsang (2000).
double draw_gamma(double shape, Random& random) {
  if (shape < 1) {
    const double factor = std::pow(random.uniform(), 1 / shape);
    return factor * draw_gamma(shape + 1, random);
  }
  const double mode = shape - 1.0 / 3;
  while (true) {
    const double z = random.normal();
    const double cube = std::pow(1 + z / std::sqrt(9 * mode), 3);
    if (cube > 0 && std::log(random.uniform()) < z * z / 2 + mode * (1 - cube + std::log(cube))) {
      return mode * cube;
    }
  }
}

MixtureQuantiles::MixtureQuantiles(double df) {
  df = std::min(df, normal_df);
  const double peak = 1 / (boost::math::tgamma_delta_ratio(df / 2, 0.5, quietly) *
                           std::sqrt(df * std::numbers::pi));
  const auto slope_at = [&](double cell) {
    const double rest = std::max(1 - cell / table_cells, 1e-9);
    const double t = table_stretch * (1 - rest) / rest;
    const double density = peak * std::exp(-(df + 1) / 2 * std::log1p(t * t / df));
    return -density * table_stretch / (rest * rest * table_cells);
  };
  nodes_.push_back({0.5, slope_at(0)});
  for (std::size_t cell = 1; cell <= table_cells; ++cell) {
    const Node last = nodes_.back();
    const double slope = slope_at(static_cast<double>(cell));
    const double simpson = (last.slope + 4 * slope_at(static_cast<double>(cell) - 0.5) + slope) / 6;
    nodes_.push_back({std::max(last.tail + simpson, 0.0), slope});
  }
}

std::pair<double, double> MixtureQuantiles::evaluate(double t) const {
  const double shrink = 1 / (std::abs(t) + table_stretch);
  const double position = (1 - table_stretch * shrink) * table_cells;
  if (!(position < table_cells)) return {t < 0 ? 0 : 1, 0};
  const auto cell = static_cast<std::size_t>(position);
  const double s = position - static_cast<double>(cell);
  // The cubic that matches the values and slopes at both ends of the cell.
  const Node left = nodes_[cell];
  const Node right = nodes_[cell + 1];
  const double cubic = left.slope + right.slope - 2 * (right.tail - left.tail);
  const double square = right.tail - left.tail - left.slope - cubic;
  const double tail = left.tail + s * (left.slope + s * (square + s * cubic));
  const double slope = left.slope + s * (2 * square + 3 * s * cubic);
  return {t < 0 ? tail : 1 - tail, -slope * table_cells * table_stretch * shrink * shrink};
}

// Newton's method, with bisection whenever a step would leave the bracket. The least and greatest
// of the components' own quantiles are the first bracket.
double MixtureQuantiles::lower(double tail, double standard, std::span<const double> weights,
                               std::span<const double> centres,
                               std::span<const double> scales) const {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  double point = 0;
  double scale = 0;
  for (std::size_t part = 0; part < weights.size(); ++part) {
    const double own = centres[part] + standard * scales[part];
    least = std::min(least, own);
    most = std::max(most, own);
    point += weights[part] * own;
    scale += weights[part] * scales[part];
  }
  for (int step = 0; step < 200 && most - least > 1e-13 * scale; ++step) {
    double excess = -tail;
    double density = 0;
    for (std::size_t part = 0; part < weights.size(); ++part) {
      const double sharpness = 1 / std::max(scales[part], 1e-300);
      const auto [below, height] = evaluate((point - centres[part]) * sharpness);
      excess += weights[part] * below;
      density += weights[part] * height * sharpness;
    }
    (excess < 0 ? least : most) = point;
    const double change = excess / density;
    if (std::abs(change) < 1e-6 * scale) return point - change;
    point = point - change > least && point - change < most ? point - change : (least + most) / 2;
  }
  return point;
}

}  // namespace suitei::stats
