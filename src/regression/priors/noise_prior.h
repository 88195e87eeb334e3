#pragma once

#include <cmath>
#include <optional>

#include "suitei/regression/prior.h"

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

}  // namespace suitei::regression::detail
