#include "crf/train/online/online.h"

#include <fmt/core.h>

#include <cmath>

#include "crf/train/online/trainers.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

void require_above(std::string_view name, double value, double bound) {
  if (value > bound && std::isfinite(value)) return;
  throw InvalidArgument(fmt::format("{} must be above {}, not {}", name, bound, value));
}

void check_online_options(Algorithm algorithm, const OnlineOptions& options) {
  if (!(options.epsilon >= 0)) {
    throw InvalidArgument(fmt::format("epsilon must be at least 0, not {}", options.epsilon));
  }
  if (algorithm == Algorithm::sgd) {
    require_above("calibration_eta", options.calibration_eta, 0);
    require_above("calibration_rate", options.calibration_rate, 1);
    require_above("calibration_samples", options.calibration_samples, 0);
    require_above("calibration_candidates", options.calibration_candidates, 0);
    require_above("calibration_max_trials", options.calibration_max_trials, 0);
  } else if (algorithm == Algorithm::passive_aggressive) {
    if (options.pa_type < 0 || options.pa_type > 2) {
      throw InvalidArgument(fmt::format("pa_type must be 0, 1 or 2, not {}", options.pa_type));
    }
    if (options.pa_type != 0) require_above("pa_c", options.pa_c, 0);
  } else if (algorithm == Algorithm::arow) {
    require_above("arow_variance", options.arow_variance, 0);
    require_above("arow_gamma", options.arow_gamma, 0);
  }
}

}  // namespace

void throw_diverged(Algorithm algorithm) {
  throw InputError(fmt::format("{} diverged: scores overflowed", to_string(algorithm)),
                   "scale the attributes' values to near 1, or use lbfgs, which takes any scale");
}

OnlineResult train_online(const CorpusData& corpus, const FeatureRows& rows,
                          const TrainOptions& options, std::span<double> weights,
                          const EpochObserver& on_epoch) {
  check_online_options(options.algorithm, options.online);
  const auto trainer = options.algorithm == Algorithm::sgd ? train_sgd : train_by_mistakes;
  return trainer(corpus, rows, options, weights, on_epoch);
}

}  // namespace suitei::crf
