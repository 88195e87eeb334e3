#include "suitei/crf/tune.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "crf/text/entity_scheme.h"
#include "crf/train/options.h"
#include "crf/train/tune/search.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// Held-out scores settle long before the objective does.
constexpr double trial_tolerance = 1e-3;

void check_tuning(const Corpus& corpus, const TuneOptions& options) {
  TrainOptions train = options.train;
  if (train.algorithm != Algorithm::lbfgs || train.estimate == Estimate::ml || train.patience > 0) {
    throw InvalidArgument("tuning needs a MAP or Bayes fit by lbfgs, without patience");
  }
  for (const double c1 : options.c1.empty() ? std::vector{0.0} : options.c1) {
    for (const double c2 : options.c2.empty() ? std::vector{1.0} : options.c2) {
      train.c1 = c1;
      train.c2 = c2;
      static_cast<void>(resolve_options(train));
    }
  }
  if (corpus.sequences() == 0) throw InputError("there is no sequence to train on");
  if (train.dev != nullptr &&
      train.dev->feature_template().text() != corpus.feature_template().text()) {
    throw InvalidArgument("the dev set was made with another template than the training data");
  }
  EntityScheme scheme;
  for (const std::string& label : corpus.labels()) scheme.add_label(label);
  if (options.metric == Metric::entity_f1 && !scheme.marks_entities()) {
    throw InvalidArgument("cannot tune for entity F1: the labels mark no entities",
                          "tune for log loss or accuracy");
  }
}

TrainOptions trial_options(const TuneOptions& tuning) {
  TrainOptions options = tuning.train;
  options.estimate = Estimate::map;
  options.c1 = 0;
  options.c2 = 1;
  options.dev = nullptr;
  options.checkpoint.clear();
  if (options.tolerance == 0) options.tolerance = trial_tolerance;
  if (options.on_progress) {
    options.on_progress = [&tuning](Progress progress) {
      progress.stage = "tune";
      return tuning.train.on_progress(progress);
    };
  }
  return options;
}

/// The folds, and the trials made on them.
class Trials {
 public:
  Trials(const Corpus& corpus, const TuneOptions& options)
      : options_(options),
        team_(useful_threads(resolve_threads(options.train.threads), corpus.data())) {
    if (options.train.dev != nullptr) {
      folds_.emplace_back(corpus, *options.train.dev, trial_options(options), team_);
    } else {
      make_folds(corpus);
    }
  }

  /// The log loss, which steers the search whatever the metric, as counts of errors are too noisy
  /// to follow. Nothing once the user has cancelled.
  std::optional<double> run(Penalties penalties) {
    if (was_cancelled_) return std::nullopt;
    const Trial trial = score(penalties);
    if (was_cancelled_ && !trials_.empty()) return std::nullopt;
    trials_.push_back(trial);
    best_ = choose();
    for (Fold& fold : folds_) fold.forget_old_fits({best_.c1, best_.c2});
    if (options_.on_trial) options_.on_trial(trial);
    return trial.log_loss;
  }

  [[nodiscard]] const std::vector<Trial>& all() const { return trials_; }
  [[nodiscard]] const Trial& best() const { return best_; }
  [[nodiscard]] Model best_model() const { return folds_.front().model({best_.c1, best_.c2}); }
  [[nodiscard]] bool was_cancelled() const { return was_cancelled_; }

  /// F1 is jagged in the bias, so each is judged with its neighbours. Ties go to the smaller.
  [[nodiscard]] double best_recall_bias() const {
    constexpr std::array biases{-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0};
    std::array<Evaluation, biases.size()> pooled;
    for (const Fold& fold : folds_) {
      const Model model = fold.model({best_.c1, best_.c2});
      for (std::size_t i = 0; i < biases.size(); ++i) {
        const Model biased = with_saved_options(model, {.recall_bias = biases[i]});
        const auto part = evaluate(biased, fold.held_out(), options_.train.threads).all_entities();
        pooled[i].entities.push_back(part.value_or(Score{}));
      }
    }
    const auto f1 = [&](std::size_t i) { return pooled[i].all_entities().value_or(Score{}).f1(); };
    const auto merit = [&](std::size_t i) {
      return std::pair(f1(i - 1) + 2 * f1(i) + f1(i + 1), -std::abs(biases[i]));
    };
    std::size_t best = 1;
    for (std::size_t i = 2; i + 1 < biases.size(); ++i) best = merit(i) > merit(best) ? i : best;
    return biases[best];
  }

 private:
  void make_folds(const Corpus& corpus) {
    const std::vector<int> dealt = deal_folds(corpus, options_.folds, options_.train.seed);
    const CorpusData& data = corpus.data();
    const std::size_t bytes_a_fold =
        10 * data.occurrences.size() + 16 * data.values.size() + 100 * data.attributes.size();
    require_memory(static_cast<double>(bytes_a_fold) * options_.folds,
                   fmt::format("cross-validation with {} folds", options_.folds),
                   "use fewer folds, or a dev set");
    for (int fold = 0; fold < options_.folds; ++fold) {
      std::vector<std::size_t> kept;
      std::vector<std::size_t> held_out;
      for (std::size_t position = 0; position < dealt.size(); ++position)
        (dealt[position] == fold ? held_out : kept).push_back(position);
      const Corpus& training = parts_.emplace_back(corpus.subset(kept));
      folds_.emplace_back(training, parts_.emplace_back(corpus.subset(held_out)),
                          trial_options(options_), team_);
    }
  }

  Trial score(Penalties penalties) {
    const Stopwatch stopwatch;
    Trial trial{penalties.c1, penalties.c2};
    Evaluation pooled;
    for (auto fold = folds_.begin(); fold != folds_.end() && !was_cancelled_; ++fold) {
      const auto [part, iterations, was_cancelled] = fold->fit(penalties);
      was_cancelled_ = was_cancelled;
      trial.iterations += iterations;
      if (part.tokens == 0) continue;
      trial.log_loss += part.log_loss * static_cast<double>(part.tokens);
      pooled.tokens += part.tokens;
      pooled.correct_tokens += part.correct_tokens;
      pooled.entities.insert(pooled.entities.end(), part.entities.begin(), part.entities.end());
    }
    if (pooled.tokens == 0 && !was_cancelled_)
      throw InputError("no held-out token has a label to score");
    trial.log_loss /= static_cast<double>(pooled.tokens);
    trial.token_accuracy = pooled.token_accuracy();
    if (const std::optional<Score> entities = pooled.all_entities())
      trial.entity_f1 = entities->f1();
    const bool by_entities = options_.metric == Metric::entity_f1;
    scored_items_ = by_entities ? pooled.all_entities().value_or(Score{}).gold : pooled.tokens;
    trial.seconds = stopwatch.seconds();
    return trial;
  }

  /// The fewest errors among many trials are partly luck. Trials that come within half a standard
  /// error count as equal (half, since they share their items), and log loss decides.
  [[nodiscard]] Trial choose() const {
    if (scored_items_ == 0 || options_.metric == Metric::log_loss) {
      return std::ranges::min(trials_, {}, &Trial::log_loss);
    }
    const auto error_of = [&](const Trial& trial) {
      const bool by_tokens = options_.metric == Metric::accuracy;
      return 1 - (by_tokens ? trial.token_accuracy : trial.entity_f1.value_or(0));
    };
    const double rate = error_of(std::ranges::min(trials_, {}, error_of));
    const double bound =
        rate + std::sqrt(rate * (1 - rate) / static_cast<double>(scored_items_)) / 2;
    return std::ranges::min(trials_, {}, [&](const Trial& trial) {
      return std::pair(error_of(trial) > bound, trial.log_loss);
    });
  }

  const TuneOptions& options_;
  Team team_;
  /// Deques, since folds refer to parts and cannot move.
  std::deque<Corpus> parts_;
  std::deque<Fold> folds_;
  std::vector<Trial> trials_;
  Trial best_;
  /// The held-out tokens or entities that the metric counts.
  std::size_t scored_items_ = 0;
  bool was_cancelled_ = false;
};

TrainResult refit(const Corpus& corpus, const TuneOptions& tuning, TrainOptions options) {
  if (options.dev == nullptr || !tuning.refit_with_dev) {
    options.dev = nullptr;
    return train(corpus, options);
  }
  const Corpus& dev = *std::exchange(options.dev, nullptr);
  Corpus joined = corpus;
  std::vector<std::size_t> all(dev.sequences());
  std::iota(all.begin(), all.end(), 0);
  append_sequences(joined.data(), dev.data(), all);
  return train(std::move(joined), options);
}

}  // namespace

TuneResult tune(const Corpus& corpus, const TuneOptions& options) {
  check_tuning(corpus, options);
  SearchSpace space{options.c1, options.c2, options.metric != Metric::log_loss};
  if (options.train.estimate == Estimate::bayes) space.c1 = {0};
  std::optional<Trials> trials(std::in_place, corpus, options);
  search_penalties(std::move(space), [&](Penalties penalties) { return trials->run(penalties); });

  const Trial best = trials->best();
  std::vector<Trial> all = trials->all();
  TrainOptions last = options.train;
  last.c1 = best.c1;
  last.c2 = best.c2;
  last.warm_start = trials->best_model();
  if (trials->was_cancelled()) last.on_progress = [](const Progress&) { return false; };
  const bool wants_bias = options.metric == Metric::entity_f1 && !trials->was_cancelled();
  const double bias = wants_bias ? trials->best_recall_bias() : 0;
  trials.reset();
  TuneResult result{refit(corpus, options, std::move(last)), best, std::move(all), bias};
  if (bias != 0) result.fit.model = with_saved_options(result.fit.model, {.recall_bias = bias});
  result.fit.model =
      result.fit.model.with_metadata("tuned_for", std::string(to_string(options.metric)));
  return result;
}

}  // namespace suitei::crf
