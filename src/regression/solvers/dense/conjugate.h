#pragma once

#include <memory>
#include <optional>
#include <span>

#include "regression/priors/noise_prior.h"
#include "regression/solvers/dense/dense_posterior.h"
#include "regression/statistics/normal_equations.h"

/// The estimates that have a closed form.
namespace suitei::regression::detail {

/// Least squares, factored once for every estimate: it gives the rank, and the best fit there is.
struct LeastSquares {
  explicit LeastSquares(const NormalEquations& equations);

  /// Whether the fit is perfect although there are more rows than it has freedom for.
  [[nodiscard]] bool is_exact(std::size_t response) const {
    return squares[response] == 0 && problem.observations > static_cast<double>(factor.rank());
  }

  /// With the classical sampling law of the weights.
  [[nodiscard]] std::vector<DensePosterior> posteriors() const;

  const NormalEquations& problem;
  Cholesky factor;
  std::vector<WideVector> weights;
  /// The squared residuals, zero if they are below `floors`, which rounding could explain.
  std::vector<double> squares;
  std::vector<double> floors;
};

/// The posterior when, given the noise variance v, the weights are Normal about the problem's
/// origins with precision scale * R'R / v.
class ConjugateFit {
 public:
  /// Terms marked in `pruned` are fixed at their origin.
  ConjugateFit(const NormalEquations& problem, const Cholesky& root, DoubleDouble scale,
               const std::vector<bool>& pruned = {});

  [[nodiscard]] WideVector weights(std::size_t response) const {
    return problem_.solution(factor_, response);
  }
  [[nodiscard]] DensePosterior posterior(std::size_t response, const NoisePrior& noise) const;

 private:
  const NormalEquations& problem_;
  Cholesky factor_;
  std::shared_ptr<const Axes> axes_;
  double flat_terms_;
  double log_determinant_ratio_;
};

}  // namespace suitei::regression::detail
