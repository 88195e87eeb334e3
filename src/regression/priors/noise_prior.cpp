#include "regression/priors/noise_prior.h"

#include <fmt/core.h>

#include <numbers>

#include "regression/numerics.h"
#include "suitei/error.h"

namespace suitei::regression::detail {

double NoisePrior::log_marginal(double count, double squares) const {
  const double constant = -count / 2 * std::log(2 * std::numbers::pi);
  if (sd) return constant - count * std::log(*sd) - squares / (2 * *sd * *sd);
  const double prior = shape > 0 ? shape * std::log(rate) - log_gamma(shape) : 0;
  const double posterior_shape = shape + count / 2;
  return constant + prior + log_gamma(posterior_shape) -
         posterior_shape * std::log(rate + squares / 2);
}

void NoisePrior::check_enough(double count, double observations) const {
  if (df(count) > 0) return;
  throw InputError(fmt::format("{} {} too few to estimate the noise under this prior", observations,
                               observations == 1 ? "observation is" : "observations are"),
                   "add rows or give the noise; if the weights are relative, they are precision "
                   "weights, not frequencies");
}

}  // namespace suitei::regression::detail
