#include "regression/solvers/sparse/mixed_equations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "linalg/dense.h"
#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

// Replaces a covariance by its inverse, and returns the log of its determinant.
double invert_covariance(std::span<double> entries, std::size_t width) {
  Matrix root(width + 1, width + 1);
  for (std::size_t i = 0; i < width; ++i) std::copy_n(&entries[i * width], width, root[i]);
  if (!factor_bordered(root)) return HUGE_VAL;
  const Matrix inverse = invert_upper(root, width);
  double log_determinant = 0;
  for (std::size_t i = 0; i < width; ++i) {
    log_determinant += 2 * std::log(root[i][i]);
    for (std::size_t j = 0; j < width; ++j)
      entries[i * width + j] = dot(inverse[i], inverse[j], width);
  }
  return log_determinant;
}

}  // namespace

System::System(Equations equations)
    : equations_(std::move(equations)),
      plan_(equations_.pattern, equations_.leading, equations_.trailing) {
  require_memory(4 * plan_.bytes(), fmt::format("solving for {} effects", columns()),
                 "two factors with many levels each are better absorbed: y ~ x | a + b");
  for (const ScaledBlock& block : equations_.blocks)
    starts_.push_back(starts_.back() + block.width * block.width);
}

bool System::suits(const Variances& variances) const {
  std::size_t most = variance_count();
  for (const ScaledBlock& block : equations_.blocks)
    most += block.may_stand_out ? block.units() : 0;
  return variances.size() == variance_count() || variances.size() == most;
}

template <class Visit>
double System::for_each_precision(const Variances& variances, Visit visit) const {
  Variances precisions = variances;
  double log_determinant = 0;
  const double* variance = variances.data() + starts_.back();
  const auto visit_each = [&](std::span<const std::uint32_t> columns) {
    for (const std::uint32_t column : columns) {
      log_determinant += std::log(*variance);
      visit(column, column, 1 / *variance++);
    }
  };
  visit_each(equations_.slopes);
  for (std::size_t index = 0; index < equations_.blocks.size(); ++index) {
    const std::size_t width = equations_.blocks[index].width;
    const std::vector<std::uint32_t>& columns = equations_.blocks[index].columns;
    if (equations_.blocks[index].may_stand_out && variances.size() > variance_count()) {
      visit_each(columns);
      continue;
    }
    const std::span precision(&precisions[starts_[index]], width * width);
    log_determinant +=
        static_cast<double>(equations_.blocks[index].units()) * invert_covariance(precision, width);
    for (std::size_t first = 0; first < columns.size(); first += width) {
      for (std::size_t i = 0; i < width; ++i) {
        for (std::size_t j = i; j < width; ++j)
          visit(columns[first + i], columns[first + j], precision[i * width + j]);
      }
    }
  }
  return log_determinant;
}

std::vector<double> System::diagonal(const Variances& variances) const {
  std::vector<double> result;
  while (result.size() < columns())
    result.push_back(equations_.high[equations_.pattern.starts[result.size()]]);
  for_each_precision(variances, [&](std::size_t i, std::size_t j, double precision) {
    if (i == j) result[i] += precision;
  });
  return result;
}

System::Solution System::solve(const Variances& variances) const {
  std::vector<double> values = equations_.high;
  const Pattern& pattern = equations_.pattern;
  const double log_determinant =
      for_each_precision(variances, [&](std::size_t i, std::size_t j, double precision) {
        std::size_t at = pattern.starts[i];
        while (pattern.columns[at] != j) ++at;
        values[at] += precision;
      });
  Solution result{{plan_, values}, HUGE_VAL, log_determinant};
  if (!result.factor.is_valid()) return result;
  result.squares = result.factor.residual();
  // That is y'y less what the fit explains, which cancels if the fit is close. It is then summed
  // again from the weights, whose errors change it only to second order.
  if (result.squares < 1e-4 * values.back()) {
    const std::vector<double> weights = result.factor.solution();
    result.squares = residual_squares(weights);
    for_each_precision(variances, [&](std::size_t i, std::size_t j, double precision) {
      result.squares += (i == j ? 1 : 2) * precision * weights[i] * weights[j];
    });
  }
  result.squares = std::max(result.squares, equations_.floor);
  return result;
}

std::vector<double> System::prior_times(const Variances& variances,
                                        std::span<const double> weights) const {
  std::vector<double> result(columns());
  for_each_precision(variances, [&](std::size_t i, std::size_t j, double precision) {
    result[i] += precision * weights[j];
    if (i != j) result[j] += precision * weights[i];
  });
  return result;
}

std::vector<double> System::gram_times(std::span<const double> weights) const {
  const Pattern& pattern = equations_.pattern;
  std::vector<double> result(columns());
  for (std::size_t row = 0; row < result.size(); ++row) {
    // The last entry of a row is the response's.
    for (std::size_t at = pattern.starts[row]; at + 1 < pattern.starts[row + 1]; ++at) {
      const std::size_t column = pattern.columns[at];
      result[row] += equations_.high[at] * weights[column];
      if (column != row) result[column] += equations_.high[at] * weights[row];
    }
  }
  return result;
}

double System::residual_squares(std::span<const double> weights) const {
  const Pattern& pattern = equations_.pattern;
  const auto weight = [&](std::size_t column) {
    return column < weights.size() ? weights[column] : -1;
  };
  DoubleDouble sum;
  for (std::size_t row = 0; row < pattern.size(); ++row) {
    DoubleDouble row_sum;
    for (std::size_t at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at) {
      const std::size_t column = pattern.columns[at];
      row_sum += DoubleDouble(equations_.high[at], equations_.low[at]) *
                 ((column == row ? 1 : 2) * weight(column));
    }
    sum += row_sum * weight(row);
  }
  return std::max(sum.high, 0.0);
}

}  // namespace suitei::regression::detail
