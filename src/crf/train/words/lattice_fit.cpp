// Trains the CRF over words, and folds what it learns into the dictionary's costs.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/memory.h"
#include "base/stopwatch.h"
#include "crf/analyser/lattice_analyser.h"
#include "crf/mecab/compile.h"
#include "crf/text/entity_scheme.h"
#include "crf/train/bayes/posterior.h"
#include "crf/train/fit.h"
#include "crf/train/options.h"
#include "crf/train/words/lattice_likelihood.h"
#include "optimize/sampler.h"

namespace suitei::crf {
namespace {

TrainOptions lattice_options(TrainOptions options) {
  const std::pair<bool, std::string_view> unsupported[] = {
      {options.algorithm != Algorithm::lbfgs, "any algorithm but lbfgs"},
      {options.dev != nullptr, "dev"},
      {!options.checkpoint.empty(), "checkpoint"},
      {options.features != FeatureSet::observed || options.transitions, "features or transitions"},
      {options.min_attribute_count > 0 || options.min_feature_count > 0 || options.min_value_sum,
       "a cut-off on counts"}};
  for (const auto& [is_given, name] : unsupported) {
    if (!is_given) continue;
    throw InvalidArgument(fmt::format("training over a MeCab dictionary does not take {}", name),
                          "leave it out, or give the dictionary's .csv files as lexicons to train "
                          "the model over characters");
  }
  constexpr double default_c2 = 0.3;
  if (!options.c2 && options.estimate != Estimate::ml) options.c2 = default_c2;
  return resolve_options(std::move(options));
}

std::int16_t cost_with_weight(std::int16_t cost, double weight, double factor) {
  return static_cast<std::int16_t>(
      std::clamp<double>(std::round(cost - factor * weight), INT16_MIN, INT16_MAX));
}

io::Blob fold_words(const mecab::Dictionary& dictionary, mecab::Origin origin,
                    const LatticeFeatures& features, std::span<const float> weights) {
  const mecab::WordTable& table =
      origin == mecab::Origin::known ? dictionary.words() : dictionary.unknown_words();
  std::string bytes(table.file().bytes());
  for (const mecab::Entry& entry : table.all_entries()) {
    const float weight =
        weights[features.find(LatticeFeatures::word_key(dictionary, entry, origin))];
    const std::int16_t cost = cost_with_weight(entry.cost, weight, dictionary.cost_factor());
    std::memcpy(&bytes[reinterpret_cast<const char*>(&entry.cost) - table.file().bytes().data()],
                &cost, sizeof cost);
  }
  return io::Blob::hold(std::move(bytes), table.file().name());
}

/// The dictionary whose costs have the weights of single words and of connections in them.
mecab::Dictionary fold_weights(const mecab::Dictionary& dictionary, const LatticeFeatures& features,
                               std::span<const float> weights) {
  const mecab::Connections& before = dictionary.connections();
  std::vector<std::int16_t> costs;
  for (std::uint32_t left_id = 0; left_id < before.left_ids(); ++left_id) {
    for (std::uint32_t right_id = 0; right_id < before.right_ids(); ++right_id) {
      double weight = 0;
      for (const std::uint32_t at : features.connection(right_id, left_id)) weight += weights[at];
      costs.push_back(
          cost_with_weight(before.costs_into(left_id)[right_id], weight, dictionary.cost_factor()));
    }
  }
  return {mecab::Connections(mecab::connections_file(before.right_ids(), before.left_ids(), costs,
                                                     before.file().name())),
          dictionary.characters().file(),
          fold_words(dictionary, mecab::Origin::unknown, features, weights),
          fold_words(dictionary, mecab::Origin::known, features, weights),
          dictionary.cost_factor()};
}

class LatticeFit {
 public:
  LatticeFit(const AdaptedDictionary& adapted, std::span<const Sequence> sentences,
             const TrainOptions& options)
      : options_(options), team_(options.threads) {
    likelihood_.emplace(adapted, sentences, team_);
    weights_.resize(likelihood_->features().size());
    for (const Sequence& sentence : sentences) tokens += sentence.size();
  }

  void find_mode() {
    if (!report({})) return;
    const double tolerance = options_.tolerance > 0 ? options_.tolerance : 1e-2;
    constexpr int default_limit = 500;
    std::vector<double> values;
    const auto proceed = [&](const optimize::Iterate<float>& now) {
      values.push_back(objective = now.value);
      iterations = now.number;
      Progress progress;
      progress.iteration = now.number;
      progress.objective = now.value;
      progress.evaluations = now.evaluations;
      progress.step = now.step;
      if (now.number > 0 && !report(progress)) return false;
      if (std::min(now.gap_bound, optimize::estimate_gap(values)) <= tolerance * now.value)
        return false;
      // Without a prior, the model can fit a corpus as closely as it likes.
      constexpr double perfect_fit = 1e-4;
      if (options_.estimate == Estimate::ml &&
          now.value < perfect_fit * static_cast<double>(tokens))
        stop_reason = StopReason::separable;
      if (now.number >= (options_.max_iterations > 0 ? options_.max_iterations : default_limit))
        stop_reason = StopReason::max_iterations;
      return stop_reason == StopReason::converged;
    };
    constexpr int default_memories = 10;
    const int memories = options_.memories > 0 ? options_.memories : default_memories;
    if (!optimize::minimize<float>(objective_function(), coordinates(), weights_, memories, team_,
                                   proceed)) {
      stop_reason = StopReason::no_progress;
    }
  }

  void sample_posterior() {
    if (stop_reason == StopReason::cancelled) return;
    require_memory(5.0 * options_.draws * static_cast<double>(weights_.size()), "the draws");
    // A small corpus gets a longer chain, since it takes little time.
    const double affordable = std::clamp(1e7 / static_cast<double>(tokens), 400.0, 1500.0);
    const int steps = options_.sampler_steps > 0
                          ? options_.sampler_steps
                          : std::max(10 * options_.draws, static_cast<int>(affordable));
    sample = optimize::sample(objective_function(), coordinates(), weights_,
                              {steps, options_.draws, options_.seed}, team_,
                              [&](const optimize::SamplerState& state) {
                                Progress progress;
                                progress.stage = "sample";
                                progress.iteration = state.step;
                                progress.objective = state.value;
                                progress.step = state.step_size;
                                return report(progress);
                              });
    if (sample->draw_count < 2) return sample.reset();
    weights_ = sample->mean;
    if (stop_reason != StopReason::cancelled) stop_reason = StopReason::sampled;
  }

  /// Frees the corpus's lattices.
  [[nodiscard]] LearntWeights take_weights() {
    struct Arrays {
      std::vector<float> mean;
      std::vector<std::int8_t> codes;
    };
    const auto arrays = std::make_shared<Arrays>();
    LearntWeights learnt{.features = likelihood_->features(), .owner = arrays};
    likelihood_.reset();
    const std::size_t first = learnt.features.first_weight();
    arrays->mean.resize(weights_.size() + first);
    std::copy(&weights_[first], weights_.data() + weights_.size(), &arrays->mean[first]);
    if (sample) {
      const auto change = [&](std::size_t at, std::size_t draw) {
        return sample->draws[at * options_.draws + draw] - weights_[at];
      };
      const auto for_each_change = [&](const auto& visit) {
        for (std::size_t at = first; at < weights_.size(); ++at) {
          for (std::size_t draw = 0; draw < sample->draw_count; ++draw) visit(at, draw);
        }
      };
      for_each_change([&](std::size_t at, std::size_t draw) {
        learnt.draw_step = std::max(learnt.draw_step, std::abs(change(at, draw)) / INT8_MAX);
      });
      arrays->codes.resize(sample->draw_count * arrays->mean.size());
      for_each_change([&](std::size_t at, std::size_t draw) {
        arrays->codes[draw * arrays->mean.size() + at] =
            static_cast<std::int8_t>(std::lround(change(at, draw) / learnt.draw_step));
      });
    }
    learnt.mean = arrays->mean;
    learnt.draw_codes = arrays->codes;
    return learnt;
  }

  Stopwatch clock;
  std::size_t tokens = 0;
  double objective = 0;
  int iterations = 0;
  StopReason stop_reason = StopReason::converged;
  std::optional<optimize::Sample> sample;

 private:
  [[nodiscard]] optimize::Objective<float> objective_function() const {
    return [this](std::span<const float> weights, std::span<float> gradient) {
      return likelihood_->evaluate(weights, gradient);
    };
  }

  /// Each occurrence of a feature adds p (1 - p) to its second derivative; this guesses a tenth.
  [[nodiscard]] optimize::Coordinates coordinates() const {
    optimize::Coordinates coordinates;
    for (const float count : likelihood_->counts()) {
      const double curvature = 2 * *options_.c2 + 0.1 * (count + 0.01);
      coordinates.push_back({options_.c1, *options_.c2, 1 / std::sqrt(curvature)});
    }
    return coordinates;
  }

  bool report(Progress progress) {
    progress.features = progress.active_features = weights_.size();
    progress.seconds = clock.seconds();
    if (!options_.on_progress || options_.on_progress(progress)) return true;
    stop_reason = StopReason::cancelled;
    return false;
  }

  const TrainOptions& options_;
  Team team_;
  std::optional<LatticeLikelihood> likelihood_;
  std::vector<double> weights_;
};

}  // namespace

TrainResult train_over_dictionary(const SegmentedText& text, const TrainOptions& options) {
  const Stopwatch clock;
  const TrainOptions resolved = lattice_options(options);
  std::vector<std::string> lists = text.lexicons;
  const auto dictionaries = std::ranges::stable_partition(
      lists, [](const std::string& path) { return !mecab::is_dictionary(path); });
  if (dictionaries.size() != 1) {
    throw InvalidArgument("give one MeCab dictionary to train over",
                          "further words may come from .csv files or lists");
  }
  const std::string folder = lists.back();
  lists.pop_back();
  const AdaptedDictionary adapted = adapt_dictionary(mecab::Dictionary::open(folder), text, lists);
  if (EntityScheme(adapted.labels).marks_entities()) {
    throw InvalidArgument("a dictionary's lattice learns parts of speech, not entities",
                          "for entities, give the dictionary as the segmenter");
  }
  release_free_memory();

  LatticeFit fit(adapted, text.sentences, resolved);
  fit.find_mode();
  if (resolved.estimate == Estimate::bayes) fit.sample_posterior();
  LearntWeights learnt = fit.take_weights();
  release_free_memory();
  const std::size_t features = learnt.features.size();
  mecab::Dictionary folded = fold_weights(adapted.dictionary, learnt.features, learnt.mean);
  const bool lacks_draws = resolved.estimate == Estimate::bayes && !fit.sample;
  Model model = model_of(
      std::make_shared<LatticeAnalyser>(std::move(folded), adapted.labels, std::move(learnt)),
      lacks_draws ? Estimate::map : resolved.estimate);
  for (const auto& [key, value] : std::initializer_list<std::pair<const char*, std::string>>{
           {"c1", fmt::format("{}", resolved.c1)},
           {"c2", fmt::format("{}", *resolved.c2)},
           {"objective", fmt::format("{}", fit.objective)},
           {"iterations", std::to_string(fit.iterations)},
           {"stop_reason", std::string(to_string(fit.stop_reason))},
           {"tokens", std::to_string(fit.tokens)}}) {
    model = model.with_metadata(key, value);
  }
  TrainResult result{.model = model,
                     .stop_reason = fit.stop_reason,
                     .objective = fit.objective,
                     .iterations = fit.iterations,
                     .sequences = text.sentences.size(),
                     .tokens = fit.tokens,
                     .features = features,
                     .seconds = clock.seconds()};
  warn_of_stop(result);
  if (fit.sample) report_mixing(*fit.sample, result);
  return result;
}

}  // namespace suitei::crf
