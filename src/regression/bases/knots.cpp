#include "regression/bases/knots.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <span>

#include "base/random.h"

namespace suitei::regression::detail {
namespace {

// This share of the knots is spread evenly, so that gaps and thin tails have some too.
constexpr double even_share = 0.25;

// The spline in the logarithm is added if that makes the typical gap between quantiles wider by
// this much, in logs. Normal values gain about 0.25, and exponential ones 0.7.
constexpr double least_gain = 0.5;

double share_of(std::size_t index, std::size_t count) {
  return static_cast<double>(index) / static_cast<double>(count - 1);
}

// Rising values, moved and scaled to run from 0 to 1.
std::vector<double> to_unit_range(std::vector<double> values) {
  const double first = values.front();
  const double length = values.back() - first;
  for (double& value : values) value = (value - first) / length;
  return values;
}

std::vector<double> logarithms(std::vector<double> values, const Knots& knots) {
  for (double& value : values) value = knots.logarithm(value);
  return values;
}

// Quantiles of a mixture of the values' own distribution and the uniform one.
std::vector<double> quantile_knots(const std::vector<double>& values, std::size_t count) {
  const std::vector<double> places = to_unit_range(values);
  const auto probability = [&](std::size_t at) {
    return std::lerp(share_of(at, places.size()), places[at], even_share);
  };
  std::vector<double> knots;
  for (std::size_t knot = 0, right = 1; knot < count; ++knot) {
    const double wanted = share_of(knot, count);
    while (right + 1 < places.size() && probability(right) < wanted) ++right;
    const double t =
        (wanted - probability(right - 1)) / (probability(right) - probability(right - 1));
    // The trace of the even grid keeps knots apart where rounding would join them.
    knots.push_back(std::lerp(std::lerp(places[right - 1], places[right], t), wanted, 1e-9));
  }
  return knots;
}

// The mean log gap between rising values, on a unit range. It is greatest if they are evenly
// spaced, and is the criterion of the method of maximum spacings (Cheng and Amin, 1983).
double mean_log_gap(const std::vector<double>& values) {
  const std::vector<double> places = to_unit_range(values);
  double sum = 0;
  for (std::size_t at = 1; at < places.size(); ++at)
    sum += std::log(std::max(places[at] - places[at - 1], 1e-300));
  return sum / static_cast<double>(places.size() - 1);
}

// Sets the centre and width of the logarithm that spreads the values most evenly, and returns
// whether it is worth having. The centre is the least value, the median or the greatest.
bool choose_logarithm(const std::vector<double>& values, Knots& knots) {
  const std::size_t count = std::min<std::size_t>(values.size(), 33);
  std::vector<double> quantiles;
  for (std::size_t index = 0; index < count; ++index) {
    const double rank = share_of(index, count) * static_cast<double>(values.size() - 1);
    const std::size_t left = std::min(static_cast<std::size_t>(rank), values.size() - 2);
    quantiles.push_back(
        std::lerp(values[left], values[left + 1], rank - static_cast<double>(left)));
  }
  const double median = (quantiles[(count - 1) / 2] + quantiles[count / 2]) / 2;
  const double enough = mean_log_gap(quantiles) + least_gain;
  double best = enough;
  for (const double centre : {median, values.front(), values.back()}) {
    for (int halvings = 0; halvings < 100; ++halvings) {
      const Knots trial{{}, {}, centre, std::ldexp(values.back() - values.front(), -halvings)};
      const double gap = mean_log_gap(logarithms(quantiles, trial));
      if (!(gap > best + 1e-6)) continue;
      best = gap;
      knots.centre = trial.centre;
      knots.width = trial.width;
    }
  }
  return best > enough;
}

}  // namespace

void DistinctSample::add(double value) {
  // Adding zero makes one value of 0 and -0.
  const std::uint64_t hash = mix_bits(std::bit_cast<std::uint64_t>(value + 0.0));
  if (size() == capacity && hash >= by_hash_.rbegin()->first) return;
  by_hash_.try_emplace(hash, value + 0.0);
  if (size() > capacity) by_hash_.erase(std::prev(by_hash_.end()));
}

std::vector<double> DistinctSample::sorted() const {
  std::vector<double> values;
  for (const auto& [hash, value] : by_hash_) values.push_back(value);
  std::ranges::sort(values);
  return values;
}

Knots even_knots(std::size_t count) {
  Knots knots;
  for (std::size_t knot = 0; knot < count; ++knot) knots.plain.push_back(share_of(knot, count));
  return knots;
}

Knots place_knots(const DistinctSample& sample, double from, double to, std::size_t count) {
  std::vector<double> values = sample.sorted();
  if (values.size() < 3 || !std::isfinite(to - from)) return even_knots(count);
  if (from < values.front()) values.insert(values.begin(), from);
  if (to > values.back()) values.push_back(to);
  Knots knots{quantile_knots(values, count)};
  if (choose_logarithm(values, knots))
    knots.logarithmic = quantile_knots(logarithms(values, knots), count);
  return knots;
}

}  // namespace suitei::regression::detail
