#include "stats/quadrature.h"

#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>

#include "suitei/error.h"

namespace suitei::stats {
namespace {

struct Sample {
  double point;
  double value;
};

// Points this far below the highest log density carry less than 1e-11 of the mass each.
constexpr double negligible_drop = 25;

Sample sample_at(const Curve& curve, double point) {
  const double value = curve(point);
  return {point, std::isnan(value) ? -HUGE_VAL : value};
}

std::vector<Sample> sample_evenly(const Curve& curve, double from, double to, double step) {
  std::vector<Sample> samples;
  for (int index = 0; from + index * step <= to; ++index) {
    samples.push_back(sample_at(curve, from + index * step));
  }
  return samples;
}

double top_of(const std::vector<Sample>& samples) {
  return std::ranges::max(samples, {}, &Sample::value).value;
}

bool is_peak(const std::vector<Sample>& samples, std::size_t at) {
  return (at == 0 || samples[at].value > samples[at - 1].value) &&
         (at + 1 == samples.size() || samples[at].value >= samples[at + 1].value);
}

Quadrature trapezoid_sum(const std::vector<Sample>& samples, double step) {
  const double least = top_of(samples) - negligible_drop;
  Quadrature result;
  for (const auto [point, value] : samples) {
    if (value < least) continue;
    result.points.push_back(point);
    result.shares.push_back(value);
  }
  result.log_integral = softmax(result.shares) + std::log(step);
  return result;
}

// Halves the step around the points that matter. A low peak is followed too, since a narrow one
// may be far higher between the points.
std::vector<Sample> refine(const Curve& curve, const std::vector<Sample>& samples, double step) {
  const double floor = top_of(samples) - negligible_drop;
  std::vector<Sample> finer;
  for (std::size_t at = 0; at < samples.size(); ++at) {
    if (samples[at].value < floor && !is_peak(samples, at)) continue;
    const double point = samples[at].point;
    if (finer.empty() || finer.back().point < point - 0.75 * step) {
      finer.push_back(sample_at(curve, point - step / 2));
    }
    finer.push_back(samples[at]);
    finer.push_back(sample_at(curve, point + step / 2));
  }
  return finer;
}

// Rounding decides the eighth digit of a maximum. A saved model finds its scale again on opening,
// so another method here, such as Brent's, would move the last digits of its predictions.
Sample golden_section(const Curve& curve, double from, double to) {
  constexpr double ratio = 2 - std::numbers::phi;
  Sample best = sample_at(curve, from + ratio * (to - from));
  while (to - from > 1e-9) {
    const double far = best.point - from > to - best.point ? from : to;
    Sample other = sample_at(curve, best.point + ratio * (far - best.point));
    if (other.value > best.value) std::swap(best, other);
    (other.point < best.point ? from : to) = other.point;
  }
  return best;
}

// The root finder interpolates, so it needs finite values.
double finite_at(const Curve& curve, double point) {
  return std::clamp(sample_at(curve, point).value, -1e100, 1e100);
}

}  // namespace

Quadrature integrate(const Curve& log_density, double from, double to, double tolerance) {
  double step = 0.5;
  std::vector<Sample> samples = sample_evenly(log_density, from, to, step);
  if (!std::isfinite(top_of(samples))) {
    throw InvalidArgument("the data has no probability under this prior, at any scale",
                          "check the prior's units against the data's");
  }
  // A density that is cut off by the range, as for a perfect fit, converges too slowly to wait for.
  constexpr std::size_t most_samples = 1000;
  for (int level = 0; level < 30 && samples.size() < most_samples; ++level) {
    std::vector<Sample> finer = refine(log_density, samples, step);
    const double coarse_sum = trapezoid_sum(samples, step).log_integral;
    const double allowed = std::min(tolerance + 1e-15 * std::abs(coarse_sum), 1e-3);
    if (std::abs(trapezoid_sum(finer, step / 2).log_integral - coarse_sum) < allowed) break;
    samples = std::move(finer);
    step /= 2;
  }
  return trapezoid_sum(samples, step);
}

double maximize(const Curve& curve, double from, double to) {
  constexpr double step = 0.125;
  const std::vector<Sample> samples = sample_evenly(curve, from, to, step);
  std::vector<Sample> peaks;
  for (std::size_t at = 0; at < samples.size(); ++at) {
    if (is_peak(samples, at)) peaks.push_back(samples[at]);
  }
  // Rounding makes many false peaks on a plateau.
  std::ranges::stable_sort(peaks, std::greater<>(), &Sample::value);
  peaks.resize(std::min<std::size_t>(peaks.size(), 8));
  for (Sample& peak : peaks) peak = golden_section(curve, peak.point - step, peak.point + step);
  return std::ranges::max(peaks, {}, &Sample::value).point;
}

std::vector<double> falling_roots(const Curve& curve, double from, double to) {
  const std::vector<Sample> samples = sample_evenly(curve, from, to, 1.0 / 64);
  std::vector<double> roots;
  for (std::size_t at = 1; at < samples.size(); ++at) {
    if (samples[at - 1].value <= 0 || samples[at].value > 0) continue;
    std::uintmax_t iterations = 100;
    const auto bracket = boost::math::tools::toms748_solve(
        [&](double point) { return finite_at(curve, point); }, samples[at - 1].point,
        samples[at].point, boost::math::tools::eps_tolerance<double>(), iterations);
    roots.push_back(bracket.first);
  }
  return roots;
}

double softmax(std::vector<double>& values) {
  const double top = std::ranges::max(values);
  for (double& value : values) value = std::exp(value - top);
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return top + std::log(total);
}

}  // namespace suitei::stats
