#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>

namespace suitei::optimize {

/// How far the last of a falling series of objective values is above its limit, supposing linear
/// convergence. If one window of iterations gains r times what the window before did, the rest
/// sums to r / (1 - r) times its gain. Infinite while the series is too short to tell.
[[nodiscard]] inline double estimate_gap(std::span<const double> values,
                                         std::size_t least_window = 5) {
  // Slow runs advance in bursts, which a longer window evens out.
  const std::size_t window = std::max<std::size_t>(least_window, values.size() / 12);
  if (values.size() <= 2 * window) return std::numeric_limits<double>::infinity();
  const std::size_t last = values.size() - 1;
  const double gain = values[last - window] - values[last];
  if (gain <= 0) return 0;
  const double ratio =
      std::clamp(gain / (values[last - 2 * window] - values[last - window]), 0.3, 0.9);
  return gain * ratio / (1 - ratio);
}

}  // namespace suitei::optimize
