#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "linalg/matrix.h"
#include "linalg/workers.h"

namespace suitei::regression::detail {

/// The first and second derivatives of a function at zero, by central differences with unit steps.
struct CentralDifferences {
  /// A step of 1, -1 or 0 along each variable.
  using Steps = std::vector<double>;

  /// Calls function(steps, index) from several threads. Index 0 is the centre, and 2i + 1 and
  /// 2i + 2 are a step up and down along variable i. `operations` is the cost of one call.
  CentralDifferences(std::size_t size, double operations,
                     const std::function<double(const Steps&, std::size_t)>& function)
      : gradient(size), hessian(size, size) {
    std::vector<Steps> points = {Steps(size)};
    const auto add_pair = [&](std::size_t i, std::size_t j) {
      for (const double sign : {1.0, -1.0}) {
        Steps& steps = points.emplace_back(size);
        steps[i] = steps[j] = sign;
      }
    };
    for (std::size_t i = 0; i < size; ++i) add_pair(i, i);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = i + 1; j < size; ++j) add_pair(i, j);
    }
    std::vector<double> values(points.size());
    linalg::Workers::for_each(
        points.size(), operations * static_cast<double>(points.size()),
        [&](std::size_t index) { values[index] = function(points[index], index); });

    const auto second_difference = [&](std::size_t pair) {
      return values[2 * pair + 1] + values[2 * pair + 2] - 2 * values[0];
    };
    for (std::size_t pair = size, i = 0; i < size; ++i) {
      gradient[i] = (values[2 * i + 1] - values[2 * i + 2]) / 2;
      hessian[i][i] = second_difference(i);
      for (std::size_t j = i + 1; j < size; ++j, ++pair)
        hessian[i][j] = (second_difference(pair) - second_difference(i) - second_difference(j)) / 2;
    }
  }

  std::vector<double> gradient;
  /// The upper triangle.
  linalg::Matrix hessian;
};

}  // namespace suitei::regression::detail
