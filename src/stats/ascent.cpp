#include "stats/ascent.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/dense.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::stats {
namespace {

using linalg::Matrix;

constexpr double difference_step = 1e-3;
constexpr double longest_step = 2;
constexpr double least_curvature = 0.02;

// The gradient, by central differences; they give the peak's curvatures too.
std::vector<double> differentiate(const Surface& surface, Peak& at) {
  const std::size_t size = at.point.size();
  std::vector<Point> points(2 * size, at.point);
  for (std::size_t axis = 0; axis < size; ++axis) {
    points[2 * axis][axis] += difference_step;
    points[2 * axis + 1][axis] -= difference_step;
  }
  const std::vector<double> heights = surface.heights(points);
  std::vector<double> gradient(size);
  at.curvatures.assign(size, 1);
  for (std::size_t axis = 0; axis < size; ++axis) {
    const double up = heights[2 * axis] - at.height;
    const double down = heights[2 * axis + 1] - at.height;
    if (!std::isfinite(up + down)) continue;
    gradient[axis] = (up - down) / (2 * difference_step);
    at.curvatures[axis] = -(up + down) / (difference_step * difference_step);
  }
  return gradient;
}

// An estimate of minus the Hessian: BFGS learns its correlations, and its diagonal is measured.
class Bowl {
 public:
  explicit Bowl(std::size_t size) : matrix_(size, size) {
    for (std::size_t i = 0; i < size; ++i) matrix_[i][i] = 1;
  }

  void learn(const Point& step, const std::vector<double>& fall) {
    const std::size_t size = step.size();
    std::vector<double> expected(size);
    for (std::size_t i = 0; i < size; ++i) expected[i] = linalg::dot(matrix_[i], step.data(), size);
    const double seen = linalg::dot(fall.data(), step.data(), size);
    const double foreseen = linalg::dot(expected.data(), step.data(), size);
    if (!(seen > 0.01 * foreseen && foreseen > 0)) return;
    for (std::size_t i = 0; i < size; ++i) {
      linalg::add_scaled(matrix_[i], fall[i] / seen, fall.data(), size);
      linalg::add_scaled(matrix_[i], -expected[i] / foreseen, expected.data(), size);
    }
  }

  // Newton's step. Where the surface is nearly straight, the diagonal is raised to shorten it.
  Point step(const std::vector<double>& gradient, const std::vector<double>& curvatures) {
    const std::size_t size = gradient.size();
    std::vector<double> scales(size);
    for (std::size_t i = 0; i < size; ++i) {
      const double wanted = std::max(
          {std::abs(curvatures[i]), least_curvature, std::abs(gradient[i]) / longest_step});
      scales[i] = std::sqrt(wanted / matrix_[i][i]);
    }
    Matrix bordered(size + 1, size + 1);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j)
        bordered[i][j] = matrix_[i][j] *= scales[i] * scales[j];
      bordered[i][i] *= 1 + 1e-6;
      bordered[i][size] = gradient[i];
    }
    Point result(size);
    if (!linalg::factor_bordered(bordered)) return result;
    double longest = longest_step;
    for (std::size_t i = size; i-- > 0;) {
      result[i] = (bordered[i][size] -
                   linalg::dot(bordered[i] + i + 1, result.data() + i + 1, size - i - 1)) /
                  bordered[i][i];
      longest = std::max(longest, std::abs(result[i]));
    }
    for (double& value : result) value *= longest_step / longest;
    return result;
  }

 private:
  Matrix matrix_;
};

// Shortens `step` until it goes up, and takes it.
bool take_step(const Surface& surface, Peak& at, Point& step) {
  for (int trial = 0; trial < 8; ++trial) {
    Point next = at.point;
    linalg::add_scaled(next.data(), 1, step.data(), step.size());
    if (const double height = surface.height(next); height > at.height) {
      at.point = std::move(next);
      at.height = height;
      return true;
    }
    for (double& value : step) value *= 0.3;
  }
  return false;
}

// Heights relative to the peak's, at even steps along one axis through it.
struct Profile {
  double first = 0;
  double step = 0;
  std::vector<double> heights;

  // Of the density exp(power * height), taken as constant in each of many small cells.
  struct Quantile {
    double place;
    double log_density;
  };
  [[nodiscard]] std::vector<Quantile> quantiles(std::size_t count, double power) const {
    constexpr std::size_t cells_a_step = 16;
    const double width = step / cells_a_step;
    std::vector<double> masses;
    for (std::size_t cell = 0; cell < (heights.size() - 1) * cells_a_step; ++cell) {
      masses.push_back(std::exp(power * between((static_cast<double>(cell) + 0.5) / cells_a_step)));
    }
    const double total = std::accumulate(masses.begin(), masses.end(), 0.0);
    std::vector<Quantile> result;
    std::size_t cell = 0;
    double below = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const double wanted = total * (static_cast<double>(index) + 0.5) / static_cast<double>(count);
      while (cell + 1 < masses.size() && below + masses[cell] < wanted) below += masses[cell++];
      const double cells = static_cast<double>(cell) + (wanted - below) / masses[cell];
      result.push_back(
          {first + cells * width, power * between(cells / cells_a_step) - std::log(total * width)});
    }
    return result;
  }

  // The line between two heights, bent by the mean of their second differences.
  [[nodiscard]] double between(double steps) const {
    const std::size_t left = std::min(static_cast<std::size_t>(steps), heights.size() - 2);
    const auto bend = [&](std::size_t at) {
      at = std::clamp<std::size_t>(at, 1, heights.size() - 2);
      return std::clamp(heights[at - 1] - 2 * heights[at] + heights[at + 1], -8.0, 8.0);
    };
    const double share = steps - static_cast<double>(left);
    return std::lerp(heights[left], heights[left + 1], share) -
           share * (1 - share) * (bend(left) + bend(left + 1)) / 4;
  }
};

// Steps are `spacing` standard deviations, and go on until the density has fallen by `drop`.
std::vector<Profile> profile_axes(const Surface& surface, const Peak& peak, double spacing,
                                  double drop) {
  constexpr std::size_t most_steps = 30;
  std::vector<Profile> profiles(peak.point.size());
  for (std::size_t axis = 0; axis < profiles.size(); ++axis) {
    profiles[axis].step = spacing / std::sqrt(std::max(peak.curvatures[axis], 2.0));
  }
  std::vector<std::vector<double>> arms(2 * profiles.size());
  linalg::Workers::for_each(arms.size(), 8 * surface.operations, [&](std::size_t arm) {
    Point point = peak.point;
    do {
      point[arm / 2] += (arm % 2 == 0 ? -1 : 1) * profiles[arm / 2].step;
      arms[arm].push_back(std::fmax(surface.height(point) - peak.height, -50));
    } while (arms[arm].back() > -drop && arms[arm].size() < most_steps);
  });
  for (std::size_t axis = 0; axis < profiles.size(); ++axis) {
    Profile& profile = profiles[axis];
    profile.first = peak.point[axis] - static_cast<double>(arms[2 * axis].size()) * profile.step;
    profile.heights.assign(arms[2 * axis].rbegin(), arms[2 * axis].rend());
    profile.heights.push_back(0);
    std::ranges::copy(arms[2 * axis + 1], std::back_inserter(profile.heights));
  }
  return profiles;
}

// Turns the logarithms in `shares` into shares, and leaves out the points that have next to none.
void normalise_shares(Cubature& cubature) {
  const double top = std::ranges::max(cubature.shares);
  Cubature kept;
  for (std::size_t index = 0; index < cubature.points.size(); ++index) {
    if (!(cubature.shares[index] > top - 12)) continue;
    kept.points.push_back(std::move(cubature.points[index]));
    kept.shares.push_back(std::exp(cubature.shares[index] - top));
  }
  const double total = std::accumulate(kept.shares.begin(), kept.shares.end(), 0.0);
  for (double& share : kept.shares) share /= total;
  kept.log_integral = top + std::log(total);
  cubature = std::move(kept);
}

// Importance sampling from the product of the profiles, a little widened, at the points of a
// Korobov lattice.
Cubature sample_lattice(const Surface& surface, const Peak& peak,
                        const std::vector<Profile>& profiles, std::size_t most_points) {
  const std::size_t size = profiles.size();
  // Each multiplier is a primitive root, so that the axes repeat as late as they can.
  using Lattice = std::pair<std::size_t, std::size_t>;
  const auto [count, multiplier] = most_points >= 61 && size > 3 ? Lattice{61, 17}
                                   : most_points >= 31           ? Lattice{31, 12}
                                   : most_points >= 13           ? Lattice{13, 6}
                                                                 : Lattice{1, 1};
  std::vector<std::size_t> axes(size);
  std::iota(axes.begin(), axes.end(), 0);
  // The peak orders and orients the axes, so that permuting or reflecting them changes nothing.
  std::ranges::stable_sort(axes, {}, [&](std::size_t axis) { return std::abs(peak.point[axis]); });
  const double power = count < 31 ? 1 : 1 - 0.6 / static_cast<double>(size);
  Cubature result{{count, peak.point}, std::vector(count, -std::log(static_cast<double>(count)))};
  std::size_t stride = 1;
  for (const std::size_t axis : axes) {
    auto quantiles = profiles[axis].quantiles(count, power);
    if (peak.point[axis] < 0) std::ranges::reverse(quantiles);
    for (std::size_t index = 0; index < count; ++index) {
      const auto [place, log_density] = quantiles[(index * stride + count / 2) % count];
      result.points[index][axis] = place;
      result.shares[index] -= log_density;
    }
    stride = stride * multiplier % count;
  }
  linalg::add_scaled(result.shares.data(), 1, surface.heights(result.points).data(), count);
  return result;
}

}  // namespace

std::vector<double> Surface::heights(const std::vector<Point>& points) const {
  std::vector<double> result(points.size());
  linalg::Workers::for_each(points.size(), operations * static_cast<double>(points.size()),
                            [&](std::size_t index) { result[index] = height(points[index]); });
  return result;
}

Peak ascend(const Surface& surface, Point start, double tolerance) {
  const std::size_t size = start.size();
  Peak peak{std::move(start)};
  peak.height = surface.height(peak.point);
  if (size == 0 || !std::isfinite(peak.height)) return peak;
  Bowl bowl(size);
  std::vector<double> gradient = differentiate(surface, peak);
  for (int iteration = 0; iteration < 300; ++iteration) {
    Point step = bowl.step(gradient, peak.curvatures);
    const double promise = linalg::dot(gradient.data(), step.data(), size) / 2;
    if (!take_step(surface, peak, step) || promise < tolerance) return peak;
    std::vector<double> fall = std::exchange(gradient, differentiate(surface, peak));
    linalg::add_scaled(fall.data(), -1, gradient.data(), size);
    bowl.learn(step, fall);
  }
  peak.converged = false;
  return peak;
}

Cubature integrate_about(const Surface& surface, const Peak& peak, std::size_t most_points) {
  if (peak.point.empty()) return {{{}}, {1}, peak.height};
  const bool is_trapezoid = peak.point.size() == 1 && most_points >= 31;
  const std::vector<Profile> profiles =
      is_trapezoid ? profile_axes(surface, peak, 0.9, 9) : profile_axes(surface, peak, 1.6, 4.5);
  Cubature result;
  if (is_trapezoid) {
    const auto& [first, step, heights] = profiles[0];
    for (const double height : heights) {
      result.points.push_back({first + step * static_cast<double>(result.points.size())});
      result.shares.push_back(peak.height + height + std::log(step));
    }
  } else {
    result = sample_lattice(surface, peak, profiles, most_points);
  }
  normalise_shares(result);
  return result;
}

}  // namespace suitei::stats
