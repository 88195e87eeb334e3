#include "regression/solvers/sparse/block_update.h"

#include <cmath>
#include <utility>

#include "linalg/dense.h"
#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

// Returns log det(I + d C) and w' (I + d C)^-1 w.
std::pair<double, double> factor_update(const Matrix& c, double d, std::span<const double> w) {
  const std::size_t size = w.size();
  Matrix r(size + 1, size + 1);
  for (std::size_t i = 0; i < size; ++i) {
    add_scaled(r[i], d, c[i], size);
    r[i][i] += 1;
    r[i][size] = w[i];
  }
  if (!factor_bordered(r)) return {NAN, NAN};
  double log_determinant = 0;
  for (std::size_t i = 0; i < size; ++i) log_determinant += 2 * std::log(r[i][i]);
  return {log_determinant, -r[size][size]};
}

}  // namespace

BlockUpdate::BlockUpdate(const SparseCholesky& inverse, std::span<const double> weights,
                         std::span<const std::uint32_t> columns, double variance,
                         std::size_t skipped)
    : variance_(variance), covariance_(inverse.inverse_block(columns)) {
  for (const std::uint32_t column : columns) weights_.push_back(weights[column]);
  if (skipped > 0) conditional_covariance_ = inverse.inverse_block(columns, skipped);
}

BlockUpdate::Change BlockUpdate::to(double variance) const {
  const double d = 1 / variance - 1 / variance_;
  auto [log_determinant, form] = factor_update(covariance_, d, weights_);
  if (conditional_covariance_.rows() > 0)
    log_determinant = factor_update(conditional_covariance_, d, weights_).first;
  return {d * form,
          log_determinant + static_cast<double>(weights_.size()) * std::log(variance / variance_)};
}

}  // namespace suitei::regression::detail
