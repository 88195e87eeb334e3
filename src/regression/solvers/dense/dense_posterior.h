#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "linalg/cholesky.h"
#include "regression/solvers/posterior.h"

namespace suitei::regression::detail {

/// Axes along which the errors of the weights are uncorrelated.
class Axes {
 public:
  /// The coordinates of x are R^-T x. A dropped column is a combination of earlier ones, and x is
  /// estimable if it obeys that combination to within the column's `slack`.
  Axes(Cholesky root, std::vector<double> slack);

  /// After R^-T, rotates to the rows of `directions` and what they leave. A flat intercept has an
  /// axis of its own, the first, scaled by `intercept_scale`.
  Axes(Cholesky root, std::vector<double> slack, Matrix directions, double intercept_scale);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const std::vector<bool>& dropped() const { return dropped_; }

  /// The coordinates of each column of `vectors`.
  [[nodiscard]] Posterior::Loadings locate(WideMatrix vectors) const;

 private:
  [[nodiscard]] bool has_null_space() const { return directions_.rows() < root_.rank(); }

  Cholesky root_;
  std::vector<double> slack_;
  std::vector<bool> dropped_;
  bool is_rotated_ = false;
  Matrix directions_;
  Matrix transposed_;
  double intercept_scale_ = 0;
};

/// With at most one unknown scale, one set of axes suits every component. In component g, a form x
/// with coordinates z has
///
///   mean = x . weights + sum_j offsets[g][j] z_j
///   scale^2 = noise_variances[g] * sum_j variances[g][j] z_j^2
class DensePosterior final : public Posterior {
 public:
  /// The weights and the components are left to fill in.
  DensePosterior(std::shared_ptr<const Axes> axes, std::size_t components,
                 double degrees_of_freedom);
  /// One component, with unit variances.
  DensePosterior(std::shared_ptr<const Axes> axes, WideVector mean, double noise_variance,
                 double degrees_of_freedom);

  [[nodiscard]] Loadings loadings(const LinearForms& forms) const override;
  [[nodiscard]] CovarianceWith covariance_with(const LinearForms& fixed) const override;

  /// Components by axes.
  Matrix offsets;
  Matrix variances;

 private:
  [[nodiscard]] Marginals marginals(const LinearForms& forms) const override;
  [[nodiscard]] Matrix within_covariance(const LinearForms& forms) const override;
  [[nodiscard]] Sampler sampler(const LinearForms& forms) const override;

  std::shared_ptr<const Axes> axes_;
};

}  // namespace suitei::regression::detail
