#include "crf/entities/held_out.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/interrupt.h"
#include "crf/entities/corpus_parts.h"
#include "crf/train/tune/fold.h"

namespace suitei::crf {
namespace {

constexpr std::size_t fold_count = 3;
/// So many give the share that is right to about a point.
constexpr std::size_t enough_entities = 1000;
/// The calibration has settled by then.
constexpr double fold_tolerance = 0.03;
/// Judging more than these would only take time.
constexpr std::size_t most_cases = 20'000;

TrainOptions options_for_folds(const TrainResult& fit, const TrainOptions& given) {
  TrainOptions options = options_like(fit, given);
  if (options.estimate == Estimate::bayes) options.estimate = Estimate::map;
  options.tolerance = std::max(options.tolerance, fold_tolerance);
  if (fit.stop_reason == StopReason::dev_score) options.max_iterations = fit.iterations;
  return options;
}

Corpus without_fold(const CorpusData& corpus, std::span<const std::uint8_t> folds,
                    std::size_t fold) {
  Corpus rest = empty_corpus_like(corpus);
  CorpusData& to = rest.data();
  to.occurrences.reserve(corpus.occurrences.size());
  for_each_encoded(corpus, [&](std::size_t position, const EncodedTokens& shard, std::size_t i) {
    if (folds[position] == fold) return;
    for (auto [token, end] = shard.tokens_of(i); token < end; ++token) {
      copy_attributes(shard, token, to);
      to.token_starts.push_back(to.occurrences.size());
      to.candidates.set(to.gold.size(), shard.candidates[token]);
      to.allowed.set(to.gold.size(), shard.allowed[token]);
      to.gold.push_back(shard.gold[token]);
    }
    end_sequence(to, shard.sequence_weights[i]);
  });
  return rest;
}

}  // namespace

TrainOptions options_like(const TrainResult& fit, TrainOptions options) {
  options.c1 = number_fact(fit.model, "c1").value_or(0);
  options.c2 = number_fact(fit.model, "c2");
  options.dev = nullptr;
  options.patience = 0;
  options.checkpoint.clear();
  options.on_progress = nullptr;
  return options;
}

std::optional<std::vector<EntitySpan>> gold_entities(const EncodedTokens& shard,
                                                     std::size_t sequence,
                                                     const EntityScheme& scheme) {
  if (shard.sequence_weights[sequence] == 0) return std::nullopt;
  Path gold;
  for (auto [token, end] = shard.tokens_of(sequence); token < end; ++token) {
    if (shard.gold[token] == CorpusData::unknown_label || !shard.allowed[token].empty())
      return std::nullopt;
    gold.push_back(shard.gold[token]);
  }
  return scheme.entities(gold);
}

std::vector<WeightChange> entity_offsets(const Model& model, double offset) {
  std::vector<WeightChange> changes;
  const ModelData& data = model.data();
  for (std::size_t state = 0; offset != 0 && state < data.labels.size(); ++state) {
    if (data.states.is_end(state)) changes.push_back({"bias", data.labels[state], offset});
  }
  return changes;
}

HeldOutFits::HeldOutFits(const CorpusData& prepared, const TrainResult& fit,
                         const TrainOptions& options)
    : corpus_(prepared), models_(fold_count) {
  const EntityScheme scheme(prepared.labels.to_strings());
  const std::size_t sequences = prepared.disk.sequences + prepared.sequences();
  std::unordered_map<std::uint64_t, std::uint8_t> fold_of;
  std::array<std::size_t, fold_count> entities{};
  for_each_encoded(prepared, [&](std::size_t position, const EncodedTokens& shard, std::size_t i) {
    const std::uint32_t document = prepared.document_of(position);
    const std::uint64_t group = document != 0 ? document : hash_of_attributes(shard, i);
    folds_.push_back(fold_of.try_emplace(group, position * fold_count / sequences).first->second);
    if (const auto gold = gold_entities(shard, i, scheme)) entities[folds_.back()] += gold->size();
  });

  // The whole model has this offset only because its prior was left to the library.
  const std::vector<WeightChange> offsets =
      entity_offsets(fit.model, number_fact(fit.model, "entity_offset").value_or(0));
  const TrainOptions fitting = options_for_folds(fit, options);
  const std::size_t all = entities[0] + entities[1] + entities[2];
  for (std::size_t fold = fold_count, held_out = 0; fold-- > 0 && held_out < enough_entities;) {
    if (entities[fold] == all || std::ranges::count(folds_, fold) == 0) continue;
    models_[fold] =
        with_changed_weights(train(without_fold(prepared, folds_, fold), fitting).model, offsets);
    held_out += entities[fold];
  }
}

void HeldOutFits::change_weights(std::span<const WeightChange> changes) {
  for (std::optional<Model>& model : models_) {
    if (model) model = with_changed_weights(*model, changes);
  }
}

void HeldOutFits::for_each_case(const std::function<void(const Case&)>& visit) const {
  constexpr std::uint32_t unasked = StringIndex::absent - 1;
  for (std::size_t fold = 0; fold < models_.size(); ++fold) {
    if (!models_[fold]) continue;
    const Tagger tagger(*models_[fold]);
    const StringIndex& attributes = tagger.model().data().attributes;
    Prediction::State state(tagger.data());
    std::vector<std::uint32_t> ids(corpus_.attributes.size(), unasked);
    const std::size_t stride = 1 + folds_.size() / (fold_count * most_cases);
    for_each_encoded(corpus_, [&](std::size_t position, const EncodedTokens& shard, std::size_t i) {
      if (folds_[position] != fold || position % stride != 0) return;
      std::optional<std::vector<EntitySpan>> gold = gold_entities(shard, i, tagger.data()->scheme);
      if (!gold) return;
      InterruptScope::poll();
      const Range tokens = shard.tokens_of(i);
      for (std::size_t k = shard.token_starts[tokens.begin]; k < shard.token_starts[tokens.end];
           ++k) {
        const std::uint32_t attribute = shard.occurrences[k];
        if (ids[attribute] == unasked)
          ids[attribute] = attributes.find(corpus_.attributes[attribute]);
      }
      state.load(shard, i, ids, {});
      visit({state, position, shard, tokens, std::move(*gold)});
    });
  }
}

}  // namespace suitei::crf
