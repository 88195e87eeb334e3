#include "stats/cubature.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "linalg/workers.h"
#include "stats/quadrature.h"

namespace suitei::stats {
namespace {

// The log density along one axis through the mode, less its value there, at first + i * step.
struct Slice {
  double first = 0;
  double step = 0;
  std::vector<double> values;

  // At first + position * step: the chord between two values, plus the parabola that their mean
  // second difference gives. That is bounded, so that a cliff nearby makes no false peak.
  [[nodiscard]] double interpolate(double position) const {
    const std::size_t left = std::min(static_cast<std::size_t>(position), values.size() - 2);
    const auto second_difference = [&](std::size_t at) {
      at = std::clamp<std::size_t>(at, 1, values.size() - 2);
      return std::clamp(values[at - 1] - 2 * values[at] + values[at + 1], -8.0, 8.0);
    };
    const double t = position - static_cast<double>(left);
    return std::lerp(values[left], values[left + 1], t) -
           t * (1 - t) * (second_difference(left) + second_difference(left + 1)) / 4;
  }

  struct Quantile {
    double point;
    double log_density;
  };

  // The quantiles (i + 1/2) / count of the density proportional to exp(power * value), by the
  // midpoint rule on small cells.
  [[nodiscard]] std::vector<Quantile> quantiles(std::size_t count, double power) const {
    constexpr std::size_t cells_a_step = 16;
    const double width = step / cells_a_step;
    // The slice may rise far above the mode, if that is only a local one.
    const double top = std::ranges::max(values);
    const auto log_mass = [&](double cells) {
      return power * (interpolate(cells / cells_a_step) - top);
    };
    std::vector<double> masses((values.size() - 1) * cells_a_step);
    for (std::size_t cell = 0; cell < masses.size(); ++cell)
      masses[cell] = std::exp(log_mass(static_cast<double>(cell) + 0.5));
    const double total = std::accumulate(masses.begin(), masses.end(), 0.0);
    std::vector<Quantile> result;
    std::size_t cell = 0;
    double below = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const double wanted = total * (static_cast<double>(index) + 0.5) / static_cast<double>(count);
      while (cell + 1 < masses.size() && below + masses[cell] < wanted) below += masses[cell++];
      const double cells = static_cast<double>(cell) + (wanted - below) / masses[cell];
      result.push_back({first + cells * width, log_mass(cells) - std::log(total * width)});
    }
    return result;
  }
};

// Walks both ways along each axis, in steps of `spacing` standard deviations, until the log
// density has fallen by `drop`. An axis with more than `sharp` curvature is taken to be Normal.
std::vector<Slice> slice_axes(const LogDensity& density, const Mode& mode, double spacing,
                              double drop, double sharp) {
  constexpr std::size_t most_steps = 30;
  std::vector<Slice> slices(mode.point.size());
  for (std::size_t axis = 0; axis < slices.size(); ++axis)
    slices[axis].step = spacing / std::sqrt(std::max(mode.curvatures[axis], 2.0));
  // Walk 2a goes down axis a, and walk 2a + 1 goes up it.
  std::vector<std::vector<double>> walks(2 * slices.size());
  const AlongAxes along = density.through(mode.point);
  linalg::Workers::for_each(walks.size(), 8 * density.operations, [&](std::size_t walk) {
    double coordinate = mode.point[walk / 2];
    do {
      coordinate += (walk % 2 == 0 ? -1 : 1) * slices[walk / 2].step;
      const double curvature = mode.curvatures[walk / 2];
      const double change = curvature > sharp
                                ? -curvature * std::pow(coordinate - mode.point[walk / 2], 2) / 2
                                : along(walk / 2, coordinate) - mode.value;
      walks[walk].push_back(std::fmax(change, -50));
    } while (walks[walk].back() > -drop && walks[walk].size() < most_steps);
  });
  for (std::size_t axis = 0; axis < slices.size(); ++axis) {
    Slice& slice = slices[axis];
    slice.first = mode.point[axis] - static_cast<double>(walks[2 * axis].size()) * slice.step;
    slice.values.assign(walks[2 * axis].rbegin(), walks[2 * axis].rend());
    slice.values.push_back(0);
    std::ranges::copy(walks[2 * axis + 1], std::back_inserter(slice.values));
  }
  return slices;
}

// Leaves out the points of negligible weight, since each costs the caller a factorisation.
Cubature from_log_weights(std::vector<Point> points, const std::vector<double>& log_weights) {
  const double least = std::ranges::max(log_weights) - 12;
  Cubature result;
  for (std::size_t index = 0; index < points.size(); ++index) {
    if (!(log_weights[index] > least)) continue;
    result.points.push_back(std::move(points[index]));
    result.weights.push_back(log_weights[index]);
  }
  if (!result.points.empty()) result.log_integral = softmax(result.weights);
  return result;
}

Cubature trapezoid_rule(const LogDensity& density, const Mode& mode) {
  const Slice slice = slice_axes(density, mode, 0.9, 9, HUGE_VAL)[0];
  std::vector<Point> points;
  std::vector<double> log_weights;
  for (const double value : slice.values) {
    points.push_back({slice.first + slice.step * static_cast<double>(points.size())});
    log_weights.push_back(mode.value + value + std::log(slice.step));
  }
  return from_log_weights(std::move(points), log_weights);
}

// The proposal q is the product of the slices, each raised to a power below 1 to widen it. The N
// points form a Korobov lattice: on axis k, point i takes quantile number i a^k mod N of that
// axis's slice. Its weight is p / (N q).
Cubature importance_sample(const LogDensity& density, const Mode& mode, std::size_t most_points) {
  // A scale that is known to 7% needs no walk, and it is the many levels that make a walk costly.
  const std::vector<Slice> slices = slice_axes(density, mode, 1.6, 4.5, 200);
  const std::size_t size = slices.size();
  // Each multiplier a is a primitive root of N, so that two axes coincide as late as they can.
  using Lattice = std::pair<std::size_t, std::size_t>;
  const auto [count, multiplier] = most_points >= 61 && size > 3 ? Lattice{61, 17}
                                   : most_points >= 31           ? Lattice{31, 12}
                                   : most_points >= 13           ? Lattice{13, 6}
                                                                 : Lattice{1, 1};
  // The axes are sorted and oriented by the mode, so that the result does not depend on the order
  // or the signs of the variables.
  std::vector<std::size_t> axes(size);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](std::size_t axis) { return std::abs(mode.point[axis]); });
  const double power = count < 31 ? 1 : 1 - 0.6 / static_cast<double>(size);
  std::vector<Point> points(count, mode.point);
  std::vector<double> log_weights(count, -std::log(static_cast<double>(count)));
  std::size_t stride = 1;
  for (const std::size_t axis : axes) {
    auto quantiles = slices[axis].quantiles(count, power);
    if (mode.point[axis] < 0) std::ranges::reverse(quantiles);
    for (std::size_t index = 0; index < count; ++index) {
      const auto [point, log_proposal] = quantiles[(index * stride + count / 2) % count];
      points[index][axis] = point;
      log_weights[index] -= log_proposal;
    }
    stride = stride * multiplier % count;
  }
  linalg::Workers::for_each(
      count, density.operations * static_cast<double>(count),
      [&](std::size_t index) { log_weights[index] += density.at(points[index]); });
  return from_log_weights(std::move(points), log_weights);
}

}  // namespace

Cubature integrate_about(const LogDensity& density, const Mode& mode, std::size_t most_points) {
  Cubature result;
  if (mode.point.size() == 1 && most_points >= 31) {
    result = trapezoid_rule(density, mode);
  } else if (!mode.point.empty()) {
    result = importance_sample(density, mode, most_points);
  }
  // The density may be undefined at every point of a lattice.
  return result.points.empty() ? Cubature{{mode.point}, {1}, mode.value} : result;
}

}  // namespace suitei::stats
