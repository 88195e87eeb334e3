#include "stats/bfgs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/dense.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::stats {
namespace {

using linalg::add_scaled;
using linalg::dot;
using linalg::Matrix;

// The variables are logarithms of scales, or the like, so one set of lengths suits them all.
constexpr double longest_step = 2;
constexpr double least_curvature = 0.02;

// Returns the gradient at `mode.point`, and sets `mode.curvatures` from the same evaluations.
std::vector<double> central_differences(const LogDensity& density, Mode& mode) {
  const std::size_t size = mode.point.size();
  const double difference_step = density.difference_step;
  const AlongAxes along = density.through(mode.point);
  std::vector<double> values(2 * size);
  const double operations = density.operations * static_cast<double>(values.size());
  linalg::Workers::for_each(values.size(), operations, [&](std::size_t at) {
    values[at] = along(at / 2, mode.point[at / 2] + (at % 2 == 0 ? 1 : -1) * difference_step);
  });
  std::vector<double> gradient(size);
  mode.curvatures.assign(size, 1);
  for (std::size_t axis = 0; axis < size; ++axis) {
    const double up = values[2 * axis] - mode.value;
    const double down = values[2 * axis + 1] - mode.value;
    if (!std::isfinite(up + down)) continue;
    gradient[axis] = (up - down) / (2 * difference_step);
    mode.curvatures[axis] = -(up + down) / (difference_step * difference_step);
  }
  return gradient;
}

// A forward difference is off by half its step times the curvature, which is known nearly enough.
std::vector<double> forward_differences(const LogDensity& density, const Mode& mode) {
  constexpr double step = 1e-4;
  const AlongAxes along = density.through(mode.point);
  std::vector<double> gradient(mode.point.size());
  const double operations = density.operations * static_cast<double>(gradient.size());
  linalg::Workers::for_each(gradient.size(), operations, [&](std::size_t axis) {
    const double rise = along(axis, mode.point[axis] + step) - mode.value;
    if (std::isfinite(rise)) gradient[axis] = rise / step + mode.curvatures[axis] * step / 2;
  });
  return gradient;
}

// B approximates minus the Hessian. After a step s, over which the gradient fell by y:
//
//   B += y y' / (y's) - (Bs)(Bs)' / (s'Bs)
//
// The update is skipped unless y's is clearly positive, which keeps B positive definite.
void bfgs_update(Matrix& b, const Point& s, const std::vector<double>& y) {
  const std::size_t size = s.size();
  std::vector<double> bs(size);
  for (std::size_t i = 0; i < size; ++i) bs[i] = dot(b[i], s.data(), size);
  const double ys = dot(y.data(), s.data(), size);
  const double sbs = dot(bs.data(), s.data(), size);
  if (!(ys > 0.01 * sbs && sbs > 0)) return;
  for (std::size_t i = 0; i < size; ++i) {
    add_scaled(b[i], y[i] / ys, y.data(), size);
    add_scaled(b[i], -bs[i] / sbs, bs.data(), size);
  }
}

// Scales the rows and columns of B so that its diagonal is the measured curvature, which leaves
// BFGS only the correlations to learn. Along a nearly straight axis the diagonal is set higher, so
// that the step there stays within `longest_step`.
void rescale_diagonal(Matrix& b, const std::vector<double>& gradient,
                      const std::vector<double>& curvatures) {
  const std::size_t size = gradient.size();
  std::vector<double> scales(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double diagonal =
        std::max({std::abs(curvatures[i]), least_curvature, std::abs(gradient[i]) / longest_step});
    scales[i] = std::sqrt(diagonal / b[i][i]);
  }
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) b[i][j] *= scales[i] * scales[j];
  }
}

// Solves B s = gradient, and shortens s until no entry passes `longest_step`.
Point newton_step(const Matrix& b, const std::vector<double>& gradient) {
  const std::size_t size = gradient.size();
  Matrix r(size + 1, size + 1);
  for (std::size_t i = 0; i < size; ++i) {
    std::copy_n(b[i], size, r[i]);
    r[i][i] *= 1 + 1e-6;
    r[i][size] = gradient[i];
  }
  Point step(size);
  if (!linalg::factor_bordered(r)) return step;
  double longest = longest_step;
  for (std::size_t i = size; i-- > 0;) {
    step[i] = (r[i][size] - dot(r[i] + i + 1, step.data() + i + 1, size - i - 1)) / r[i][i];
    longest = std::max(longest, std::abs(step[i]));
  }
  for (double& value : step) value *= longest_step / longest;
  return step;
}

// Shortens `step` until the density rises, and moves `mode` there. False if it never does.
bool backtrack(const LogDensity& density, Mode& mode, Point& step) {
  for (int trial = 0; trial < 8; ++trial) {
    Point next = mode.point;
    add_scaled(next.data(), 1, step.data(), step.size());
    if (const double value = density.at(next); value > mode.value) {
      mode.point = std::move(next);
      mode.value = value;
      return true;
    }
    for (double& value : step) value *= 0.3;
  }
  return false;
}

}  // namespace

AlongAxes LogDensity::through(const Point& point) const {
  if (shortcut) return shortcut(point);
  return [this, point](std::size_t axis, double coordinate) {
    Point moved = point;
    moved[axis] = coordinate;
    return at(moved);
  };
}

Mode find_mode(const LogDensity& density, Point start, double tolerance, bool reuses_curvatures) {
  const std::size_t size = start.size();
  Mode mode{std::move(start)};
  mode.value = density.at(mode.point);
  if (size == 0 || !std::isfinite(mode.value)) return mode;
  Matrix b(size, size);
  for (std::size_t i = 0; i < size; ++i) b[i][i] = 1;
  std::vector<double> gradient = central_differences(density, mode);
  // The length of the path since the curvatures were measured.
  double travelled = 0;
  for (int iteration = 0; iteration < 300; ++iteration) {
    rescale_diagonal(b, gradient, mode.curvatures);
    Point step = newton_step(b, gradient);
    const double predicted_gain = dot(gradient.data(), step.data(), size) / 2;
    if (!backtrack(density, mode, step) || predicted_gain < tolerance) return mode;
    travelled += std::sqrt(dot(step.data(), step.data(), size));
    const bool is_near = reuses_curvatures && travelled < 0.1;
    if (!is_near) travelled = 0;
    std::vector<double> decrease =
        std::exchange(gradient, is_near ? forward_differences(density, mode)
                                        : central_differences(density, mode));
    add_scaled(decrease.data(), -1, gradient.data(), size);
    bfgs_update(b, step, decrease);
  }
  mode.converged = false;
  return mode;
}

}  // namespace suitei::stats
