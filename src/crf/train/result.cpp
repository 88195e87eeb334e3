#include <fmt/core.h>

#include "crf/train/bayes/posterior.h"
#include "crf/train/default_prior.h"
#include "crf/train/fit.h"
#include "crf/train/objective/weights_model.h"
#include "crf/train/trainers.h"

namespace suitei::crf {
namespace {

void add_warnings(const Fit& fit, TrainResult& result) {
  const TrainOptions& options = fit.options();
  const FeatureSpace& space = fit.space();
  const bool by_likelihood = trainer_of(options.algorithm).maximises_likelihood;
  const StopReason reason = result.stop_reason;
  if (options.estimate == Estimate::ml && by_likelihood &&
      (reason == StopReason::separable || space.has_perfect_predictor)) {
    result.warnings.push_back(warning::separable(
        "the data is separable, so the likelihood has no maximum: weights grow without bound and "
        "probabilities will be overconfident; a MAP or Bayes estimate avoids this"));
  }
  const auto unfinished = [&](std::string_view cause) {
    return fmt::format("training did not converge: {} after {} iterations", cause,
                       result.iterations);
  };
  if (reason == StopReason::no_progress)
    result.warnings.push_back(warning::no_progress(unfinished("no step lowered the objective")));
  if (reason == StopReason::max_iterations && by_likelihood)
    result.warnings.push_back(warning::iteration_limit(unfinished("it reached the limit")));
  if (space.variables == 0)
    result.warnings.push_back(
        warning::no_features("there are no features, so every label is as likely"));
  if (const std::size_t dropped = space.features.dropped_as_negative; dropped > 0) {
    result.warnings.push_back(warning::negative_features(
        fmt::format("{} features were dropped because their values sum below zero", dropped)));
  }
  if ((options.min_feature_count > 0 || options.min_value_sum.value_or(0) > 0) &&
      (options.features == FeatureSet::all || options.transitions == FeatureSet::all)) {
    result.warnings.push_back(warning::unseen_features_cut(
        "the frequency cut-off drops every unseen feature, though all were asked for"));
  }
  if (options.warm_start &&
      options.warm_start->feature_template().text() != fit.vocabulary().features.text()) {
    result.warnings.push_back(
        warning::other_template("the warm start's model has another template; only attributes of "
                                "the same name carry over"));
  }
}

}  // namespace

TrainResult build_result(const Fit& fit, const Monitor& monitor, Solution found) {
  const TrainOptions& options = fit.options();
  const FeatureSpace& space = fit.space();
  const StopReason reason = monitor.stop_reason().value_or(found.stop_reason);
  ModelData model = found.sample ? posterior_model(fit.vocabulary(), space, options, *found.sample)
                                 : copy_as_model(fit.vocabulary(), space.rows(), found.weights);
  // A Bayes fit that is cancelled before it has draws is left at the mode.
  const bool lacks_draws = options.estimate == Estimate::bayes && model.draw_count == 0;
  model.estimate = lacks_draws ? Estimate::map : options.estimate;
  model.metadata["algorithm"] = to_string(options.algorithm);
  if (trainer_of(options.algorithm).maximises_likelihood) {
    model.metadata["c1"] = fmt::format("{}", options.c1);
    model.metadata["c2"] = fmt::format("{}", *options.c2);
  }
  model.metadata["objective"] = fmt::format("{}", found.objective);
  model.metadata["iterations"] = std::to_string(found.iterations);
  model.metadata["stop_reason"] = to_string(reason);
  model.metadata["tokens"] = std::to_string(space.corpus_size.tokens);
  TrainResult result{.model = seal(std::move(model)),
                     .stop_reason = reason,
                     .objective = found.objective,
                     .iterations = found.iterations,
                     .tokens = space.corpus_size.tokens,
                     .features = space.features.cells.size(),
                     .seconds = fit.seconds(),
                     .serial_share = found.serial_share};
  if (fit.has_default_prior() && trainer_of(options.algorithm).maximises_likelihood)
    offset_rare_entities(result, options);
  add_warnings(fit, result);
  if (found.sample) report_mixing(*found.sample, result);
  return result;
}

}  // namespace suitei::crf
