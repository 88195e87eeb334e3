#pragma once

#include <memory>
#include <optional>
#include <span>

#include "regression/estimate/posterior.h"
#include "suitei/regression/prior.h"

/// The estimates that have a closed form.
namespace suitei::regression::detail {

/// The noise is known, or has a Gamma prior on its precision; zeros mean 1 / precision.
struct NoisePrior {
  explicit NoisePrior(const Prior& prior)
      : sd(prior.noise_sd), shape(prior.noise_shape), rate(prior.noise_rate) {}

  [[nodiscard]] bool is_proper() const { return sd || shape > 0; }

  /// `count` is the number of observations less that of the weights with a flat prior, and
  /// `squares` is the least value of the squared residuals plus the penalty.
  [[nodiscard]] double df(double count) const { return sd ? HUGE_VAL : count + 2 * shape; }
  [[nodiscard]] double variance(double count, double squares) const {
    return sd ? *sd * *sd : (squares + 2 * rate) / df(count);
  }

  /// The log evidence, but for the determinants: with the noise precision l integrated out,
  /// log E[(l / 2 pi)^(count / 2) exp(-l squares / 2)].
  [[nodiscard]] double log_marginal(double count, double squares) const;

  /// Throws InputError if the posterior of the noise would be improper.
  void check_enough(double count, double observations) const;

  std::optional<double> sd;
  double shape;
  double rate;
};

/// Least squares, factored once for every estimate: it gives the rank, and the best fit there is.
struct LeastSquares {
  explicit LeastSquares(const Problem& equations);

  /// Whether the fit is perfect although there are more rows than it has freedom for.
  [[nodiscard]] bool is_exact(std::size_t response) const {
    return squares[response] == 0 && problem.observations > static_cast<double>(factor.rank());
  }

  /// With the classical sampling law of the weights.
  [[nodiscard]] std::vector<Posterior> posteriors() const;

  const Problem& problem;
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
  ConjugateFit(const Problem& problem, const Cholesky& root, DoubleDouble scale,
               const std::vector<bool>& pruned = {});

  [[nodiscard]] WideVector weights(std::size_t response) const {
    return problem_.solution(factor_, response);
  }
  [[nodiscard]] Posterior posterior(std::size_t response, const NoisePrior& noise) const;

 private:
  const Problem& problem_;
  Cholesky factor_;
  std::shared_ptr<const Frame> frame_;
  double flat_terms_;
  double log_determinant_ratio_;
};

}  // namespace suitei::regression::detail
