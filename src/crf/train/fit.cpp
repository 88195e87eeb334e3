#include "crf/train/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "crf/corpus/prepare.h"
#include "crf/encoder/encoder.h"
#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/model/model_data.h"
#include "crf/text/entity_scheme.h"
#include "crf/train/bayes/posterior.h"
#include "crf/train/objective/weights_model.h"
#include "crf/train/options.h"
#include "crf/train/trainers.h"
#include "suitei/error.h"

namespace suitei::crf {

namespace {

constexpr std::size_t small_corpus = 10'000;

/// The share of labelled tokens that are not outside every entity.
double informative_share(const Vocabulary& vocabulary, const Census& census) {
  const EntityScheme scheme(vocabulary.labels.to_strings());
  if (!scheme.marks_entities()) return 1;
  const std::uint32_t bias = vocabulary.attributes.find("bias");
  const std::uint32_t outside = vocabulary.labels.find("O");
  double all = 0;
  double inside = 0;
  for (const Census::Pairing& pairing : census.pairings) {
    if (pairing.attribute != bias || bias == StringIndex::absent) continue;
    all += pairing.count;
    inside += pairing.label == outside ? 0 : pairing.count;
  }
  return all > 0 ? inside / all : 1;
}

// `options`, with c2 chosen for the data if it is unset and the features are built in.
//
// A rare entity's few features must outweigh the prior odds against it, which a strong prior would
// not let them do. So the rarer the entities, the weaker the prior. An encoder's features are
// shared among entities, and need less of that.
TrainOptions with_default_prior(TrainOptions options, const Vocabulary& vocabulary,
                                const Census& census) {
  if (options.c2 || !vocabulary.features.rules().adapts_to_data || vocabulary.columns == 0)
    return options;
  const double least = Encoder::of(vocabulary.features) != nullptr ? 0.2 : 0.01;
  const double c2 = std::clamp(0.5 * informative_share(vocabulary, census), least, 0.5);
  if (options.estimate != Estimate::ml) options.c2 = std::round(100 * c2) / 100;
  // An analyser is as accurate with a sixth of its weights, which then stay in the cache.
  if (vocabulary.features.resources().splitter().finds_words() && options.c1 == 0 &&
      options.estimate == Estimate::map && options.algorithm == Algorithm::lbfgs &&
      census.size.tokens > small_corpus) {
    options.c1 = 0.1;
    options.c2 = 0.03;
  }
  // With so weak a prior the objective creeps on long after the labels have settled.
  if (options.tolerance == 0 && census.size.tokens > small_corpus) options.tolerance = 1e-2;
  return options;
}

// Raises the score of every entity, if the prior that was so chosen is weak.
//
// Training explains each rare entity by features that only it has, which a new one will lack. So
// new entities score too low, and recall lags precision by 10 to 20 points.
void offset_rare_entities(TrainResult& result, const TrainOptions& options) {
  constexpr double offset = 1.5;
  constexpr double weak_prior = 0.2;
  const ModelData& model = result.model.data();
  const std::uint32_t bias = model.attributes.find("bias");
  const bool applies = options.patience == 0 && model.estimate == Estimate::map &&
                       *options.c2 <= weak_prior &&
                       (result.tokens > small_corpus || Encoder::of(model.features) != nullptr) &&
                       bias != StringIndex::absent;
  if (!applies) return;
  std::vector<double> weights(model.weights.begin(), model.weights.end());
  for (auto [k, end] = model.rows.row(bias); k < end; ++k) {
    if (model.states.is_end(model.rows.label_of(model.rows.cells[k]))) weights[k] += offset;
  }
  result.model = result.model.with_weights(std::move(weights))
                     .with_metadata("entity_offset", fmt::to_string(offset));
}

void add_warnings(const Fit& fit, TrainResult& result) {
  const TrainOptions& options = fit.options();
  const FeatureSpace& space = fit.space();
  if (trainer_of(options.algorithm).maximises_likelihood)
    warn_of_stop(result, options.estimate == Estimate::ml && space.has_perfect_predictor);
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

TrainResult train_prepared(const PreparedCorpus& prepared, const TrainOptions& options,
                           std::function<void()> free_tokens = {}) {
  // Refuses a corpus that is partly on disk.
  if (options.algorithm != Algorithm::lbfgs) static_cast<void>(prepared.corpus().data());
  release_free_memory();
  const std::size_t sequences = prepared.corpus().sequences();
  const Fit fit(prepared.data(), take_census(prepared.data(), options.threads), options);
  Task task = fit.start();
  task.free_tokens = std::move(free_tokens);
  Solution found = trainer_of(options.algorithm).solve(task, prepared.data());
  TrainResult result = build_result(fit, task.monitor, std::move(found));
  result.sequences = sequences;
  for (const Warning& warning : prepared.warnings()) result.warnings.push_back(warning);
  return result;
}

}  // namespace

Fit::Fit(const Vocabulary& vocabulary, Census census, const TrainOptions& options)
    : options_(resolve_options(with_default_prior(options, vocabulary, census))),
      has_default_prior_(!options.c2),
      given_(vocabulary) {
  if (census.size.labelled_tokens == 0) {
    throw InputError(census.size.tokens == 0 ? "there is no sequence to train on"
                                             : "no token in the training data has a label");
  }
  check_label_count(vocabulary.labels.size(), "training data");
  if (options_.dev != nullptr) dev_ = with_learnt_attributes(*options_.dev, vocabulary.features);
  if (dev_) options_.dev = &*dev_;
  if (options_.warm_start)
    include_model(extended_.emplace(vocabulary), census, *options_.warm_start);
  space_ = make_feature_space(this->vocabulary(), census, options_);
  checkpoint_ = {this->vocabulary(), census, options_};
}

std::vector<double> Fit::starting_weights() const {
  if (const auto saved = checkpoint_.load())
    return weights_from(*saved, vocabulary(), space_.rows());
  if (options_.warm_start) return weights_from(*options_.warm_start, vocabulary(), space_.rows());
  return std::vector<double>(space_.features.cells.size());
}

void warn_of_stop(TrainResult& result, bool is_separable) {
  const StopReason reason = result.stop_reason;
  if (reason == StopReason::separable || is_separable) {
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
  if (reason == StopReason::max_iterations)
    result.warnings.push_back(warning::iteration_limit(unfinished("it reached the limit")));
}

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

void allow_streaming(Corpus& corpus, const TrainOptions& options) {
  if (options.algorithm != Algorithm::lbfgs) {
    if (options.memory.empty()) return;
    throw InvalidArgument("memory needs the algorithm lbfgs; the others hold the whole corpus");
  }
  const double given =
      options.memory.empty() ? memory_limit() : parse_bytes("memory", options.memory);
  // A shard, its prepared copy and its batches leave most of the memory to the features.
  corpus.data().shard_bytes = std::min(given, memory_limit()) / 16;
}

TrainResult train(const Corpus& corpus, const TrainOptions& options) {
  return train_prepared(PreparedCorpus(corpus), options);
}

TrainResult train(Corpus&& corpus, const TrainOptions& options) {
  return train_in_place(corpus, options, /*keeps_tokens=*/false);
}

TrainResult train_in_place(Corpus& corpus, const TrainOptions& options, bool keeps_tokens) {
  PreparedCorpus prepared(corpus);
  const std::vector<Warning> warnings = prepared.warnings();
  if (std::optional<Corpus> copy = std::move(prepared).release()) corpus = std::move(*copy);
  std::function<void()> free_tokens;
  if (!keeps_tokens) {
    free_tokens = [&data = corpus.streamable_data()] {
      static_cast<EncodedTokens&>(data) = EncodedTokens();
      // A copy has no room to grow, which huge pages would have filled.
      data.attributes = StringTable(data.attributes.index());
    };
  }
  TrainResult result = train_prepared(PreparedCorpus(corpus), options, free_tokens);
  result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  return result;
}

}  // namespace suitei::crf
