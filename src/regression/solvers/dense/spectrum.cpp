#include "regression/solvers/dense/spectrum.h"

#include <algorithm>
#include <cmath>

#include "linalg/kernels.h"
#include "linalg/orthogonalize.h"

namespace suitei::regression::detail {
namespace {

// The kept rows of the data's factor, from `first` on, times the inverse of the prior's. The
// responses' columns follow unchanged.
Matrix whitened_rows(const LeastSquares& fit, const Cholesky& root, std::size_t first) {
  const std::size_t terms = fit.problem.terms;
  std::vector<std::size_t> kept;
  for (std::size_t row = first; row < terms; ++row) {
    if (fit.factor.is_kept(row)) kept.push_back(row);
  }
  WideMatrix vectors(terms, kept.size());
  for (std::size_t index = 0; index < kept.size(); ++index) {
    for (std::size_t term = kept[index]; term < terms; ++term) {
      vectors[term].set(index, fit.factor[kept[index]][term]);
    }
  }
  root.whiten(vectors, kept.size());
  Matrix rows(kept.size(), terms + fit.problem.responses);
  for (std::size_t index = 0; index < kept.size(); ++index) {
    for (std::size_t term = 0; term < terms; ++term) {
      if (root.is_kept(term)) rows[index][term] = vectors.high[term][index];
    }
    std::copy_n(fit.factor[kept[index]].high + terms, fit.problem.responses, rows[index] + terms);
  }
  return rows;
}

}  // namespace

Spectrum::Spectrum(const LeastSquares& fit, Cholesky root)
    : fit_(fit),
      root_(std::move(root)),
      flat_intercept_(fit.problem.intercept && !root_.is_kept(0)),
      count_(fit.problem.observations - (flat_intercept_ ? 1 : 0)) {
  const NormalEquations& problem = fit.problem;
  Matrix rows = whitened_rows(fit, root_, flat_intercept_ ? 1 : 0);
  orthogonalize_rows(rows, problem.terms);
  directions_ = Matrix(rows.rows(), problem.terms);
  coordinates_ = Matrix(problem.responses, rows.rows());
  for (std::size_t j = 0; j < rows.rows(); ++j) {
    values_.push_back(std::sqrt(dot(rows[j], rows[j], problem.terms)));
    if (values_[j] > 0) add_scaled(directions_[j], 1 / values_[j], rows[j], problem.terms);
    for (std::size_t response = 0; response < problem.responses; ++response) {
      coordinates_[response][j] = rows[j][problem.terms + response];
    }
  }
  std::vector<double> slack = problem.estimability_slack();
  if (flat_intercept_) slack[0] = HUGE_VAL;
  axes_ = std::make_shared<const Axes>(root_, std::move(slack), directions_,
                                       flat_intercept_ ? 1 / std::sqrt(problem.weight) : 0);
}

double Spectrum::extra_residuals(std::size_t response, double k) const {
  double sum = 0;
  for (std::size_t j = 0; j < values_.size(); ++j) {
    const double residual = coordinates_[response][j] * (k / (values_[j] * values_[j] + k));
    sum += residual * residual;
  }
  return sum;
}

double Spectrum::extra_squares(std::size_t response, double k) const {
  double sum = 0;
  for (std::size_t j = 0; j < values_.size(); ++j) {
    const double coordinate = coordinates_[response][j];
    sum += coordinate * coordinate * (k / (values_[j] * values_[j] + k));
  }
  return sum;
}

// The floor keeps the evidence of an exact fit finite.
double Spectrum::squares(std::size_t response, double k) const {
  return std::max(fit_.squares[response], fit_.floors[response]) + extra_squares(response, k);
}

double Spectrum::log_evidence(std::size_t response, double k, const NoisePrior& noise) const {
  double log_determinant = flat_intercept_ ? std::log(fit_.problem.weight) : 0;
  for (const double value : values_) log_determinant += std::log1p(value * value / k);
  return noise.log_marginal(count_, squares(response, k)) +
         (fit_.problem.log_precisions - log_determinant) / 2;
}

WideVector Spectrum::weights_from(std::size_t response, std::span<const double> mean) const {
  const std::size_t terms = fit_.problem.terms;
  std::vector<double> white(terms);
  for (std::size_t j = 0; j < mean.size(); ++j)
    add_scaled(white.data(), mean[j], directions_[j], terms);
  WideVector weights = root_.solve(WideVector(white.begin(), white.end()));
  std::ranges::transform(weights, fit_.problem.origins[response], weights.begin(), std::plus<>());
  return weights;
}

DensePosterior Spectrum::mixture(std::size_t response,
                                 std::span<const Component> components) const {
  DensePosterior result(axes_, components.size(), components[0].noise.df(count_));
  std::vector<double> mean(values_.size());
  for (std::size_t index = 0; index < components.size(); ++index) {
    const auto& [share, k, noise] = components[index];
    result.shares.push_back(share);
    result.noise_variances.push_back(noise.variance(count_, squares(response, k)));
    double* variances = result.variances[index];
    double* centres = result.offsets[index] + 1;
    std::fill_n(variances, axes_->size(), 1 / k);
    variances[0] = 1;
    for (std::size_t j = 0; j < values_.size(); ++j) {
      variances[j + 1] = 1 / (values_[j] * values_[j] + k);
      centres[j] = coordinates_[response][j] * values_[j] * variances[j + 1];
    }
    add_scaled(mean.data(), share, centres, mean.size());
  }
  for (std::size_t index = 0; index < components.size(); ++index) {
    add_scaled(result.offsets[index] + 1, -1, mean.data(), mean.size());
  }
  result.weights = weights_from(response, mean);
  return result;
}

}  // namespace suitei::regression::detail
