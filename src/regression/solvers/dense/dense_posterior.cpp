#include "regression/solvers/dense/dense_posterior.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "linalg/kernels.h"

namespace suitei::regression::detail {

Axes::Axes(Cholesky root, std::vector<double> slack)
    : root_(std::move(root)), slack_(std::move(slack)) {
  for (std::size_t term = 0; term < root_.size(); ++term)
    dropped_.push_back(!root_.is_kept(term) && std::isfinite(slack_[term]));
}

Axes::Axes(Cholesky root, std::vector<double> slack, Matrix directions, double intercept_scale)
    : Axes(std::move(root), std::move(slack)) {
  is_rotated_ = true;
  directions_ = std::move(directions);
  intercept_scale_ = intercept_scale;
  if (has_null_space()) transposed_ = directions_.transposed();
}

std::size_t Axes::size() const {
  return is_rotated_ ? 1 + directions_.rows() + transposed_.rows() : root_.size();
}

Posterior::Loadings Axes::locate(WideMatrix vectors) const {
  const std::size_t count = vectors.columns();
  Posterior::Loadings result{is_rotated_ ? Matrix(size(), count) : Matrix(),
                             std::vector<bool>(count, true)};
  if (intercept_scale_ != 0) add_scaled(result.values[0], intercept_scale_, vectors.high[0], count);
  root_.whiten(vectors, count);
  Matrix& white = vectors.high;
  for (std::size_t term = 0; term < root_.size(); ++term) {
    if (root_.is_kept(term)) continue;
    for (std::size_t index = 0; index < count; ++index) {
      if (std::abs(std::exchange(white[term][index], 0)) > slack_[term])
        result.estimable[index] = false;
    }
  }
  if (!is_rotated_) {
    result.values = std::move(white);
    return result;
  }
  const Matrix rotated = multiply(directions_, white);
  std::size_t axis = 1;
  for (std::size_t row = 0; row < rotated.rows(); ++row) {
    std::copy_n(rotated[row], count, result.values[axis++]);
  }
  // The part that the data never saw. Subtracting vectors, not their squares, keeps its digits.
  const Matrix seen = multiply(transposed_, rotated);
  for (std::size_t row = 0; row < seen.rows(); ++row) {
    std::transform(white[row], white[row] + count, seen[row], result.values[axis++],
                   std::minus<>());
  }
  return result;
}

DensePosterior::DensePosterior(std::shared_ptr<const Axes> axes, std::size_t components,
                               double degrees_of_freedom)
    : offsets(components, axes->size()),
      variances(components, axes->size()),
      axes_(std::move(axes)) {
  dropped = axes_->dropped();
  df = degrees_of_freedom;
  if (components > 1) quantiles_ = MixtureQuantiles(df);
}

DensePosterior::DensePosterior(std::shared_ptr<const Axes> axes, WideVector mean,
                               double noise_variance, double degrees_of_freedom)
    : DensePosterior(std::move(axes), 1, degrees_of_freedom) {
  weights = std::move(mean);
  shares = {1};
  noise_variances = {noise_variance};
  std::fill_n(variances[0], variances.columns(), 1.0);
}

Posterior::Loadings DensePosterior::loadings(const LinearForms& forms) const {
  Loadings result = axes_->locate(forms.terms);
  for (std::size_t axis = 0; axis < result.values.rows(); ++axis) {
    double variance = 0;
    for (std::size_t component = 0; component < shares.size(); ++component)
      variance += shares[component] * variances[component][axis];
    if (variance == 1) continue;
    for (double& value : std::span(result.values[axis], forms.size())) value *= std::sqrt(variance);
  }
  return result;
}

Posterior::CovarianceWith DensePosterior::covariance_with(const LinearForms& fixed) const {
  return [this, left = loadings(fixed).values.transposed()](const LinearForms& forms) {
    return multiply(left, loadings(forms).values);
  };
}

Posterior::Marginals DensePosterior::marginals(const LinearForms& forms) const {
  auto [coordinates, estimable] = axes_->locate(forms.terms);
  Matrix centres = multiply(offsets, coordinates).transposed();
  for (std::size_t axis = 0; axis < coordinates.rows(); ++axis) {
    for (double& value : std::span(coordinates[axis], forms.size())) value *= value;
  }
  return {std::move(centres), multiply(variances, coordinates).transposed(), std::move(estimable)};
}

Matrix DensePosterior::within_covariance(const LinearForms& forms) const {
  Matrix errors = axes_->locate(forms.terms).values;
  for (std::size_t axis = 0; axis < errors.rows(); ++axis) {
    double variance = 0;
    for (std::size_t component = 0; component < shares.size(); ++component)
      variance += shares[component] * noise_variances[component] * variances[component][axis];
    for (double& value : std::span(errors[axis], forms.size())) value *= std::sqrt(variance);
  }
  return multiply(errors.transposed(), errors);
}

Posterior::Sampler DensePosterior::sampler(const LinearForms& forms) const {
  return [this, coordinates = axes_->locate(forms.terms).values](
             std::size_t component, double noise_sd, Random& random, double* values) {
    for (std::size_t axis = 0; axis < coordinates.rows(); ++axis) {
      const double error = noise_sd * std::sqrt(variances[component][axis]) * random.normal();
      add_scaled(values, offsets[component][axis] + error, coordinates[axis],
                 coordinates.columns());
    }
  };
}

}  // namespace suitei::regression::detail
