#include "optimize/mixing.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace suitei::optimize {
namespace {

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double split_r_hat(std::span<const double> trace) {
  const std::size_t half = trace.size() / 2;
  const auto count = static_cast<double>(half);
  double within = 0;
  for (const auto part : {trace.first(half), trace.last(half)}) {
    const double mean = mean_of(part);
    for (const double value : part) within += (value - mean) * (value - mean) / (2 * (count - 1));
  }
  const double gap = mean_of(trace.first(half)) - mean_of(trace.last(half));
  return within > 0 ? std::sqrt((count - 1) / count + gap * gap / 2 / within) : 1;
}

}  // namespace

// Autocorrelations are summed in pairs while those stay positive and fall (Geyer 1992).
Mixing measure_mixing(std::span<const double> trace) {
  if (trace.size() < 4) return {1, 1};
  const auto count = static_cast<double>(trace.size());
  const double mean = mean_of(trace);
  std::vector<double> centred(trace.begin(), trace.end());
  for (double& value : centred) value -= mean;
  const auto covariance = [&](std::ptrdiff_t lag) {
    return std::transform_reduce(centred.begin() + lag, centred.end(), centred.begin(), 0.0);
  };
  const double variance = covariance(0);
  if (!(variance > 0)) return {1, count};
  double time = -1;
  double pair = 2;
  for (std::ptrdiff_t lag = 0; lag + 1 < std::ssize(trace); lag += 2) {
    pair = std::min(pair, (covariance(lag) + covariance(lag + 1)) / variance);
    if (pair <= 0) break;
    time += 2 * pair;
  }
  return {split_r_hat(trace), count / std::max(time, 1.0)};
}

}  // namespace suitei::optimize
