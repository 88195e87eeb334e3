#include "linalg/conjugate_gradients.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::linalg {
namespace {

constexpr double energy_tolerance = 1e-19;
constexpr int most_iterations = 20'000;

std::vector<double> column_dots(const Matrix& a, const Matrix& b) {
  std::vector<double> sums(a.columns());
  for (std::size_t row = 0; row < a.rows(); ++row) {
    for (std::size_t column = 0; column < sums.size(); ++column)
      sums[column] += a[row][column] * b[row][column];
  }
  return sums;
}

// The Schur complement S = A22 - A21 A11^-1 A12, never formed.
class ReducedSystem {
 public:
  ReducedSystem(const Pattern& pattern, std::span<const double> values, std::size_t leading)
      : pattern_(pattern),
        values_(values),
        leading_(leading),
        scales_(pattern.size() - 1 - leading) {
    for (std::size_t row = 0; row < leading; ++row) {
      const double inverse = 1 / values[pattern.starts[row]];
      for (std::size_t at = pattern.starts[row] + 1; at < pattern.starts[row + 1]; ++at) {
        scales_[pattern.columns[at] - leading] -= values[at] * values[at] * inverse;
      }
    }
    for (std::size_t row = 0; row < size(); ++row) {
      const double own = values[pattern.starts[leading + row]];
      scales_[row] = own + scales_[row] > 1e-10 * own ? 1 / (own + scales_[row]) : 0;
    }
  }

  [[nodiscard]] std::size_t size() const { return scales_.size(); }

  // A21 x1 + A22 x, where x1 solves the leading rows for `right`, or else for zero. x1 goes to
  // `top`.
  [[nodiscard]] Matrix times(const Matrix& x, const Matrix* right = nullptr,
                             Matrix* top = nullptr) const {
    std::array<Matrix, 4> parts;
    Workers::for_each(
        parts.size(), 10 * static_cast<double>(values_.size()), [&](std::size_t part) {
          parts[part] = Matrix(size(), x.columns());
          const Indices rows{leading_ * part / parts.size(), leading_ * (part + 1) / parts.size()};
          pass_through({pattern_.starts.data(), pattern_.columns.data(), values_.data(), leading_},
                       rows, right, x, top, parts[part]);
        });
    Matrix& y = parts[0];
    for (const Matrix& part : std::span(parts).subspan(1))
      add_scaled(y[0], 1, part[0], size() * y.stride());
    for (std::size_t row = 0; row < size(); ++row) {
      for (std::size_t at = pattern_.starts[leading_ + row];
           at < pattern_.starts[leading_ + row + 1]; ++at) {
        const std::size_t column = pattern_.columns[at] - leading_;
        add_scaled(y[row], values_[at], x[column], x.columns());
        if (column != row) add_scaled(y[column], values_[at], x[row], x.columns());
      }
    }
    return std::move(y);
  }

  [[nodiscard]] Matrix precondition(const Matrix& r) const {
    Matrix z(size(), r.columns());
    if (!factor_) {
      for (std::size_t row = 0; row < size(); ++row)
        add_scaled(z[row], scales_[row], r[row], r.columns());
      return z;
    }
    Matrix whole(leading_ + size(), r.columns());
    std::copy_n(r[0], size() * r.stride(), whole[leading_]);
    factor_->solve(whole, leading_);
    std::copy_n(whole[leading_], size() * r.stride(), z[0]);
    return z;
  }

  // If that costs less than so many more steps.
  bool try_factoring(double steps) {
    if (factor_) return false;
    const double budget = steps * 3 * static_cast<double>(values_.size());
    plan_.emplace(pattern_, leading_, 1, budget);
    if (plan_->operations() > budget || plan_->bytes() > memory_limit() / 8) return false;
    std::vector<double> raised(values_.begin(), values_.end());
    for (std::size_t row = leading_; row < pattern_.size(); ++row)
      raised[pattern_.starts[row]] *= 1 + 1e-11;
    factor_.emplace(*plan_, raised);
    if (!factor_->is_valid()) factor_.reset();
    return factor_.has_value();
  }

 private:
  const Pattern& pattern_;
  std::span<const double> values_;
  std::size_t leading_;
  // One over the diagonal of S.
  std::vector<double> scales_;
  std::optional<Elimination> plan_;
  std::optional<SparseCholesky> factor_;
};

// y = a y + b x, with factors for each column.
void combine_columns(Matrix& y, const std::vector<double>& a, const std::vector<double>& b,
                     const Matrix& x) {
  for (std::size_t row = 0; row < y.rows(); ++row) {
    for (std::size_t column = 0; column < a.size(); ++column)
      y[row][column] = a[column] * y[row][column] + b[column] * x[row][column];
  }
}

bool iterate(ReducedSystem& system, Matrix& x, Matrix r) {
  const std::size_t count = r.columns();
  const std::vector ones(count, 1.0);
  Matrix direction(r.rows(), count);
  std::vector<double> energies(count, HUGE_VAL);
  std::vector<double> factors(count);
  std::vector<double> worst;
  for (int iteration = 0, next_review = 8; iteration < most_iterations; ++iteration) {
    if (iteration == next_review) {
      next_review *= 8;
      const double rate = std::log(worst[worst.size() - 4] / worst.back()) / 3;
      const double steps = std::log(worst.back() / energy_tolerance) / std::max(rate, 0.01);
      // The early rate flatters a poorly connected graph.
      if (steps > 25 && system.try_factoring(3 * steps)) energies.assign(count, HUGE_VAL);
    }
    const Matrix z = system.precondition(r);
    const std::vector<double> before = std::exchange(energies, column_dots(r, z));
    worst.push_back(std::ranges::max(energies));
    if (!(worst.back() > energy_tolerance)) return true;
    const auto ratio = [&](std::size_t column, double divisor) {
      return energies[column] > energy_tolerance / 100 && divisor > 0 ? energies[column] / divisor
                                                                      : 0;
    };
    for (std::size_t column = 0; column < count; ++column)
      factors[column] = ratio(column, before[column]);
    combine_columns(direction, factors, ones, z);
    const Matrix image = system.times(direction);
    factors = column_dots(direction, image);
    for (std::size_t column = 0; column < count; ++column)
      factors[column] = ratio(column, factors[column]);
    combine_columns(x, ones, factors, direction);
    for (double& factor : factors) factor = -factor;
    combine_columns(r, ones, factors, image);
  }
  return false;
}

}  // namespace

SparseSolution solve_semidefinite(const Pattern& pattern, std::span<const double> values,
                                  std::size_t leading, const Matrix& right) {
  ReducedSystem system(pattern, values, leading);
  SparseSolution result{Matrix(right.rows(), right.columns()), {}};
  Matrix rest(system.size(), right.columns());
  const std::size_t length = rest.rows() * rest.stride();
  const auto residuals = [&] {
    Matrix r(rest.rows(), rest.columns());
    std::copy_n(right[leading], length, r[0]);
    add_scaled(r[0], -1, system.times(rest, &right, &result.x)[0], length);
    return r;
  };
  result.converged = iterate(system, rest, residuals());
  result.residuals = residuals();
  std::copy_n(rest[0], length, result.x[leading]);
  return result;
}

}  // namespace suitei::linalg
