#include "optimize/curvature_pairs.h"

#include <algorithm>
#include <cmath>

namespace suitei::optimize {

CurvaturePairs::CurvaturePairs(std::size_t memories)
    : memories_(memories), sy_(memories * memories), yy_(memories * memories) {}

std::size_t CurvaturePairs::rows_with_next() const { return 2 * std::max(written_, next_ + 1); }

void CurvaturePairs::add(std::span<const double> with_y) {
  std::erase(oldest_first_, next_);
  const double curvature = with_y[2 * next_];
  const double square = with_y[2 * next_ + 1];
  if (!(curvature > 0 && square > 0 && std::isfinite(curvature + square))) return;
  oldest_first_.push_back(next_);
  for (const std::size_t i : oldest_first_) {
    sy_[i * memories_ + next_] = with_y[2 * i];
    yy_[i * memories_ + next_] = yy_[next_ * memories_ + i] = with_y[2 * i + 1];
  }
  written_ = std::max(written_, next_ + 1);
  next_ = (next_ + 1) % memories_;
}

void CurvaturePairs::clear() {
  oldest_first_.clear();
  next_ = written_ = 0;
}

CurvaturePairs::Direction CurvaturePairs::direction(std::span<const double> with_gradient) const {
  const auto sy = [&](std::size_t i, std::size_t j) { return sy_[i * memories_ + j]; };
  const auto yy = [&](std::size_t i, std::size_t j) { return yy_[i * memories_ + j]; };

  // Newest to oldest: q = g - sum alpha_j y_j, with alpha_i = s_i . q / s_i . y_i.
  std::vector<double> alpha(memories_);
  for (auto i = oldest_first_.rbegin(); i != oldest_first_.rend(); ++i) {
    double product = with_gradient[2 * *i];
    for (auto j = oldest_first_.rbegin(); j != i; ++j) product -= alpha[*j] * sy(*i, *j);
    alpha[*i] = product / sy(*i, *i);
  }

  // Oldest to newest: r = gamma q + sum (alpha_j - beta_j) s_j, with beta_i = y_i . r / s_i . y_i.
  const std::size_t newest = oldest_first_.back();
  const double gamma = sy(newest, newest) / yy(newest, newest);
  Direction result{-gamma, std::vector<double>(2 * written_)};
  for (auto i = oldest_first_.begin(); i != oldest_first_.end(); ++i) {
    double product = with_gradient[2 * *i + 1];
    for (const std::size_t j : oldest_first_) product -= alpha[j] * yy(*i, j);
    product *= gamma;
    for (auto j = oldest_first_.begin(); j != i; ++j) {
      product -= result.row_factors[2 * *j] * sy(*j, *i);
    }
    result.row_factors[2 * *i] = product / sy(*i, *i) - alpha[*i];
    result.row_factors[2 * *i + 1] = gamma * alpha[*i];
  }
  return result;
}

}  // namespace suitei::optimize
