#include "crf/train/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "crf/train/batch/mode.h"
#include "crf/train/bayes/posterior.h"
#include "crf/train/objective/weights_model.h"
#include "crf/train/online/online.h"
#include "crf/train/options.h"
#include "suitei/error.h"

namespace suitei::crf {

Fit::Fit(const Vocabulary& vocabulary, Census census, const TrainOptions& options)
    : options_(resolve_options(options)), given_(vocabulary) {
  if (census.size.labelled_tokens == 0) {
    throw InputError(census.size.tokens == 0 ? "there is no sequence to train on"
                                             : "no token in the training data has a label");
  }
  check_label_count(vocabulary.labels.size(), "training data");
  if (options_.warm_start)
    include_model(extended_.emplace(vocabulary), census, *options_.warm_start);
  space_ = make_feature_space(this->vocabulary(), census, options_);
}

std::vector<double> Fit::starting_weights() const {
  if (!options_.checkpoint.empty() && std::filesystem::exists(options_.checkpoint)) {
    return weights_from(Model::load(options_.checkpoint), vocabulary(), space_.rows());
  }
  if (options_.warm_start) return weights_from(*options_.warm_start, vocabulary(), space_.rows());
  return std::vector<double>(space_.features.cells.size());
}

TrainResult Fit::run_batch(std::unique_ptr<Likelihood> likelihood, Team& team) const {
  release_free_memory();
  Monitor monitor(vocabulary(), space_.rows(), options_, stopwatch_);
  std::vector<double> x = space_.to_variables(starting_weights());
  const Mode mode = find_mode(space_, *likelihood, options_, team, monitor, x);
  if (!monitor.best_weights().empty()) x = space_.to_variables(monitor.best_weights());
  const double loss = likelihood->evaluate(x, std::span<double>());
  std::optional<optimize::Sample> sample;
  if (options_.estimate == Estimate::bayes) {
    sample = sample_posterior(space_, *likelihood, options_, team, monitor, x);
  }
  likelihood.reset();
  const std::vector<double> weights = space_.to_weights<double>(x);
  TrainResult result =
      finish(sample ? posterior_model(vocabulary(), space_, options_, team, *sample)
                    : copy_as_model(vocabulary(), space_.rows(), weights),
             monitor.stop_reason().value_or(sample ? StopReason::sampled : mode.stop_reason),
             loss + penalty(weights, options_.c1, options_.c2), mode.iterations);
  result.serial_share = mode.serial_share;
  if (sample) report_mixing(*sample, result);
  return result;
}

TrainResult Fit::run_online(const CorpusData& corpus) const {
  Monitor monitor(vocabulary(), space_.rows(), options_, stopwatch_);
  std::vector<double> weights = starting_weights();
  const auto on_epoch = [&](Progress progress, std::span<const double> current) {
    progress.weight_norm = std::sqrt(penalty(current, 0, 1));
    progress.active_features = current.size() - std::ranges::count(current, 0.0);
    return monitor.observe(std::move(progress),
                           [&] { return std::vector(current.begin(), current.end()); });
  };
  OnlineResult online{StopReason::cancelled, 0, 0};
  if (!monitor.stop_reason())
    online = train_online(corpus, space_.rows(), options_, weights, on_epoch);
  if (!monitor.best_weights().empty()) weights = monitor.best_weights();
  if (maximises_likelihood(options_)) {
    Team team(useful_threads(options_.threads, corpus));
    online.objective =
        Shard(corpus, space_, team).evaluate(space_.to_variables(weights), std::span<double>()) +
        penalty(weights, options_.c1, options_.c2);
  }
  return finish(copy_as_model(vocabulary(), space_.rows(), weights),
                monitor.stop_reason().value_or(online.stop_reason), online.objective,
                online.epochs);
}

TrainResult Fit::finish(ModelData model, StopReason reason, double objective,
                        int iterations) const {
  // A Bayes fit that is cancelled before it has draws is left at the mode.
  const bool lacks_draws = options_.estimate == Estimate::bayes && model.draw_count == 0;
  model.estimate = lacks_draws ? Estimate::map : options_.estimate;
  model.metadata["algorithm"] = to_string(options_.algorithm);
  if (maximises_likelihood(options_)) {
    model.metadata["c1"] = fmt::format("{}", options_.c1);
    model.metadata["c2"] = fmt::format("{}", options_.c2);
  }
  model.metadata["objective"] = fmt::format("{}", objective);
  model.metadata["iterations"] = std::to_string(iterations);
  model.metadata["stop_reason"] = to_string(reason);
  model.metadata["tokens"] = std::to_string(space_.corpus_size.tokens);
  TrainResult result{.model = seal(std::move(model)),
                     .stop_reason = reason,
                     .objective = objective,
                     .iterations = iterations,
                     .features = space_.features.cells.size(),
                     .seconds = stopwatch_.seconds()};
  add_warnings(result);
  return result;
}

void Fit::add_warnings(TrainResult& result) const {
  const StopReason reason = result.stop_reason;
  if (options_.estimate == Estimate::ml && maximises_likelihood(options_) &&
      (reason == StopReason::separable || space_.has_perfect_predictor)) {
    result.warn(
        warning::separable,
        "the data is separable, so the likelihood has no maximum: weights grow without bound and "
        "probabilities will be overconfident; a MAP or Bayes estimate avoids this");
  }
  if (reason == StopReason::no_progress ||
      (reason == StopReason::max_iterations && maximises_likelihood(options_))) {
    result.warn(reason == StopReason::no_progress ? warning::no_progress : warning::iteration_limit,
                fmt::format("training did not converge: {} after {} iterations",
                            reason == StopReason::no_progress ? "no step lowered the objective"
                                                              : "it reached the limit",
                            result.iterations));
  }
  if (space_.variables == 0)
    result.warn(warning::no_features, "there are no features, so every label is as likely");
  if (const std::size_t dropped = space_.features.dropped_as_negative; dropped > 0) {
    result.warn(
        warning::negative_features,
        fmt::format("{} features were dropped because their values sum below zero", dropped));
  }
  if ((options_.min_feature_count > 0 || options_.min_value_sum.value_or(0) > 0) &&
      (options_.features == FeatureSet::all || options_.transitions == FeatureSet::all)) {
    result.warn(warning::unseen_features_cut,
                "the frequency cut-off drops every unseen feature, though all were asked for");
  }
  if (options_.warm_start &&
      options_.warm_start->feature_template().text() != given_.features.text()) {
    result.warn(
        warning::other_template,
        "the warm start's model has another template; only attributes of the same name carry over");
  }
}

int useful_threads(int threads, const CorpusData& corpus) {
  constexpr std::size_t work_per_thread = 100'000;
  const std::size_t labels = corpus.labels.size();
  const std::size_t work = corpus.gold.size() * labels * labels + 8 * corpus.occurrences.size();
  return static_cast<int>(std::min<std::size_t>(threads, 1 + work / work_per_thread));
}

TrainResult train(const Corpus& corpus, const TrainOptions& options) {
  const Fit fit(corpus.data(), take_census(corpus.data()), options);
  if (options.algorithm != Algorithm::lbfgs) return fit.run_online(corpus.data());
  Team team(useful_threads(fit.options().threads, corpus.data()));
  return fit.run_batch(std::make_unique<Shard>(corpus.data(), fit.space(), team), team);
}

}  // namespace suitei::crf
