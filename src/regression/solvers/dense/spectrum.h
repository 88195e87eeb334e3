#pragma once

#include <memory>
#include <span>
#include <vector>

#include "regression/solvers/dense/conjugate.h"

namespace suitei::regression::detail {

/// The conjugate posteriors for every multiple k of a prior precision R'R, each in linear time.
///
/// In the whitened weights u = R w the prior is N(0, v / k), with v the noise variance. If the
/// whitened design has singular values d, and the response has coordinates c along them, then
///
///   E[u_j] = c_j d_j / (d_j^2 + k)          Var[u_j] = v / (d_j^2 + k)
///
/// The decomposition starts from the double-double Cholesky factor, not from the Gram matrix, so
/// the condition number is not squared.
class Spectrum {
 public:
  /// Apart from constant terms, only the intercept may be flat in `root`.
  Spectrum(const LeastSquares& fit, Cholesky root);

  /// The observations, less one for a flat intercept.
  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }

  /// How much the prior raises the sum of squared residuals above that of least squares, and how
  /// much it raises that sum plus the penalty.
  [[nodiscard]] double extra_residuals(std::size_t response, double k) const;
  [[nodiscard]] double extra_squares(std::size_t response, double k) const;

  [[nodiscard]] double log_evidence(std::size_t response, double k, const NoisePrior& noise) const;

  struct Component {
    double share;
    double k;
    NoisePrior noise;
  };
  [[nodiscard]] DensePosterior mixture(std::size_t response,
                                       std::span<const Component> components) const;

 private:
  [[nodiscard]] double squares(std::size_t response, double k) const;
  [[nodiscard]] WideVector weights_from(std::size_t response, std::span<const double> mean) const;

  const LeastSquares& fit_;
  Cholesky root_;
  bool flat_intercept_;
  double count_;
  std::vector<double> values_;
  Matrix directions_;
  /// Responses by singular values.
  Matrix coordinates_;
  std::shared_ptr<const Axes> axes_;
};

}  // namespace suitei::regression::detail
