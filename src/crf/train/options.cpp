#include "crf/train/options.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/team.h"
#include "base/text.h"
#include "io/bytes/atomic_file.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

constexpr std::array<std::string_view, 5> algorithm_names{"lbfgs", "sgd", "perceptron",
                                                          "passive-aggressive", "arow"};

void require_between(std::string_view name, double value, double low, double high = 1e30) {
  if (value >= low && value <= high) return;
  throw InvalidArgument(fmt::format("{} must be from {} to {}, not {}", name, low, high, value));
}

void check_ranges(const TrainOptions& options) {
  require_between("c1", options.c1, 0);
  require_between("c2", options.c2, 0);
  require_between("min_attribute_count", options.min_attribute_count, 0);
  require_between("min_feature_count", options.min_feature_count, 0);
  require_between("max_iterations", options.max_iterations, 0);
  require_between("tolerance", options.tolerance, 0, 1);
  require_between("memories", options.memories, 0, 1000);
  require_between("draws", options.draws, 2, limits::crf_draws);
  require_between("sampler_steps", options.sampler_steps, 0);
  require_between("patience", options.patience, 0);
  require_between("checkpoint_seconds", options.checkpoint_seconds, 0);
  if (std::isnan(options.min_value_sum.value_or(0))) {
    throw InvalidArgument("min_value_sum must be a number");
  }
}

void check_combination(const TrainOptions& options) {
  if (options.patience > 0 && options.dev == nullptr) {
    throw InvalidArgument("patience needs a dev set to watch");
  }
  if (options.estimate == Estimate::bayes) {
    if (options.c1 > 0 || options.c2 == 0) {
      throw InvalidArgument("a Bayes fit needs a Gaussian prior: c1 = 0 and c2 > 0");
    }
    if (options.patience > 0) throw InvalidArgument("a Bayes fit cannot stop early with patience");
    if (options.sampler_steps > 0 && options.sampler_steps < 2 * options.draws) {
      throw InvalidArgument(fmt::format("{} draws need at least {} sampler steps, not {}",
                                        options.draws, 2 * options.draws, options.sampler_steps));
    }
  }
  if (options.algorithm != Algorithm::lbfgs) {
    const std::string_view name = to_string(options.algorithm);
    if (options.estimate == Estimate::bayes || options.c1 > 0) {
      throw InvalidArgument(fmt::format("{} supports neither c1 nor a Bayes fit", name),
                            "use lbfgs");
    }
    if (options.algorithm == Algorithm::sgd && options.c2 == 0) {
      throw InvalidArgument("sgd needs c2 > 0", "use lbfgs for an ML fit");
    }
  }
}

}  // namespace

TrainOptions resolve_options(TrainOptions options) {
  check_ranges(options);
  if (options.estimate == Estimate::ml) options.c1 = options.c2 = 0;
  check_combination(options);
  if (options.c1 == 0 && options.c2 == 0) options.estimate = Estimate::ml;
  options.threads = resolve_threads(options.threads);
  if (!options.checkpoint.empty()) io::check_writable(options.checkpoint);
  return options;
}

std::string_view to_string(StopReason reason) {
  constexpr std::array<std::string_view, 7> names{"converged", "max_iterations", "no_progress",
                                                  "dev_score", "separable",      "cancelled",
                                                  "sampled"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string_view to_string(Algorithm algorithm) {
  return algorithm_names.at(static_cast<std::size_t>(algorithm));
}

Algorithm parse_algorithm(std::string_view name) {
  return static_cast<Algorithm>(choose("algorithm", name, algorithm_names));
}

FeatureSet parse_feature_set(std::string_view name) {
  constexpr std::array<std::string_view, 2> names{"observed", "all"};
  return static_cast<FeatureSet>(choose("the feature set", name, names));
}

}  // namespace suitei::crf
