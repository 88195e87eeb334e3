#include "crf/entities/entity_training.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/stopwatch.h"
#include "crf/encoder/encoder.h"
#include "crf/entities/entity_offset.h"
#include "crf/entities/held_out.h"
#include "crf/entities/list_bonus.h"
#include "crf/features/parent_attributes.h"
#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/tag/entity_probability.h"
#include "crf/tag/repeated_names.h"
#include "crf/text/layout.h"

namespace suitei::crf {
namespace {

// In log odds. The last was chosen on development data.
constexpr double run_on_penalty = 10;
constexpr double line_end_bonus = 1.5;
constexpr double repeat_bonus = 6;

bool has_fitted_tokenizer(const FeatureTemplate& features) {
  return features.resources().splitter().name() == fitted_tokenizer_name;
}

bool has_builtin_features(const Vocabulary& vocabulary) {
  return vocabulary.features.rules().adapts_to_data && vocabulary.columns > 0;
}

/// By type: whether a token of such an entity has the attribute, and a state of which `is_wanted`.
std::vector<bool> types_seen_with(const CorpusData& corpus, const EntityScheme& scheme,
                                  std::string_view attribute, const auto& is_wanted) {
  const std::uint32_t id = corpus.attributes.find(attribute);
  std::vector<bool> seen(scheme.types());
  if (id == StringIndex::absent) return seen;
  corpus.for_each_shard([&](const EncodedTokens& shard) {
    for (std::size_t token = 0; token < shard.gold.size(); ++token) {
      const std::uint32_t state = shard.gold[token];
      if (state == CorpusData::unknown_label || !is_wanted(state)) continue;
      for (auto [k, end] = shard.occurrences_of(token); k < end; ++k) {
        if (shard.occurrences[k] == id) seen[scheme.type_of(state)] = true;
      }
    }
  });
  return seen;
}

// Training learns nothing of line breaks from text that has none, or a full stop before each. So a
// type that never runs on over one is taken not to. One that never ends a line is helped to, as the
// features read on into the next line, and take a name there for more of this one.
std::vector<WeightChange> line_break_priors(const CorpusData& corpus) {
  if (!has_fitted_tokenizer(corpus.features)) return {};
  const EntityScheme scheme(corpus.labels.to_strings());
  std::vector<WeightChange> changes;
  const auto change_unseen = [&](std::string_view attribute, double amount, const auto& is_wanted) {
    const std::vector<bool> seen = types_seen_with(corpus, scheme, attribute, is_wanted);
    for (std::uint32_t state = 0; state < corpus.labels.size(); ++state) {
      if (is_wanted(state) && !seen[scheme.type_of(state)])
        changes.push_back({std::string(attribute), std::string(corpus.labels[state]), amount});
    }
  };
  change_unseen(attribute_after(Gap::line), -run_on_penalty,
                [&](std::size_t state) { return scheme.can_continue(state); });
  change_unseen(attribute_before(Gap::line), line_end_bonus, [&](std::size_t state) {
    return scheme.can_continue(state) && !scheme.is_open(state);
  });
  return changes;
}

/// An entity is also right if it is among the `nested` spans, which the labels do not show.
Model calibrated(const Model& model, const HeldOutFits& fits, const NestedSpans* nested = nullptr) {
  std::vector<Judged> entities;
  fits.for_each_case([&](const HeldOutFits::Case& held_out) {
    const EntityScheme& scheme = held_out.state.tagger().scheme;
    for (const EntitySpan& entity : scheme.entities(held_out.state.states())) {
      const auto gold =
          std::ranges::lower_bound(held_out.gold, entity.begin, {}, &EntitySpan::begin);
      const bool is_right =
          (gold != held_out.gold.end() && *gold == entity) ||
          (nested != nullptr && nested->has(held_out.position, {entity.begin, entity.end},
                                            scheme.type_name(entity.type)));
      entities.push_back(
          {log_odds(entity_probability(held_out.state.summed_lattice(), scheme, entity)),
           is_right});
    }
  });
  return entities.empty() ? model : Calibration::fit(entities).saved_in(model);
}

}  // namespace

void EntityTraining::survey(std::span<const Document> documents) {
  for (const Document& document : documents) text_bytes_ += document.text.size();
  if (has_overlaps(documents)) nested_.emplace();
}

void EntityTraining::note(const SequenceBatch& batch, const Corpus& corpus) {
  const std::span<const Sequence> pieces = batch.sequences();
  if (batch.documents().empty()) return;
  documents_.resize(corpus.sequences() + pieces.size());
  const std::span documents = std::span(documents_).last(pieces.size());
  // Each part of a jackknife needs text, so a document that is much of the corpus counts as
  // several.
  const std::size_t most_bytes = text_bytes_ / (2 * jackknife_parts);
  for (std::size_t i = 0, first = 0, bytes = 0; i < pieces.size();
       bytes += pieces[i++].text().size()) {
    if (nested_) nested_->add(pieces[i], corpus.sequences() + i);
    // The pieces of one document all refer to its own copy of the file's name.
    if (pieces[i].file().data() != pieces[first].file().data() || bytes > most_bytes) {
      first = i;
      bytes = 0;
    }
    if (i > first) documents[i] = documents[first] = hash_string(pieces[first].text()) | 1U;
  }
}

void EntityTraining::complete(Corpus& corpus) const {
  CorpusData& data = corpus.streamable_data();
  data.documents = documents_;
  // A list or a user may bring a longer name than any in the training data.
  if (!has_builtin_features(data) || !has_fitted_tokenizer(data.features)) return;
  for (const std::string& label : corpus.labels()) {
    if (label.starts_with("B-") && data.labels.size() < limits::crf_labels)
      corpus.add_label("I" + label.substr(1));
  }
}

Model EntityTraining::nested_fit(const CorpusData& prepared, TrainOptions options,
                                 bool calibrate) const {
  constexpr double settled = 1e-2;
  if (options.tolerance == 0 && has_builtin_features(prepared)) options.tolerance = settled;
  options.warm_start.reset();
  const Corpus corpus = nested_->corpus(prepared);
  TrainResult fit = train(corpus, options);
  if (calibrate)
    fit.model = calibrated(fit.model, HeldOutFits(corpus.streamable_data(), fit, options));
  return fit.model.with_metadata(nesting_depth_key, std::to_string(nested_->depth()))
      .with_metadata(nesting_overhang_key, std::to_string(nested_->overhang()));
}

bool EntityTraining::reads_tokens(const Corpus& corpus) const {
  return nested_ || (has_builtin_features(corpus.streamable_data()) &&
                     EntityScheme(corpus.labels()).marks_entities());
}

void EntityTraining::finish(const Corpus& prepared, const TrainOptions& options, bool calibrate,
                            TrainResult& fit) const {
  const CorpusData& corpus = prepared.streamable_data();
  const bool marks_entities = EntityScheme(corpus.labels.to_strings()).marks_entities();
  if (!marks_entities || fit.stop_reason == StopReason::cancelled) return;
  const Stopwatch stopwatch;
  // A Bayes model's probabilities are those of its posterior, and each fold would need its sampler.
  const bool is_bayes = fit.model.estimate() == Estimate::bayes;
  calibrate = calibrate && !is_bayes && has_builtin_features(corpus);
  const bool has_encoder = Encoder::of(corpus.features) != nullptr;
  Model& model = fit.model;
  if (has_builtin_features(corpus)) {
    std::vector<WeightChange> changes = line_break_priors(corpus);
    const Lexicon* const lexicon = lexicon_of(corpus.features);
    if (calibrate || lexicon != nullptr) {
      HeldOutFits fits(corpus, fit, options);
      if (const auto offset = number_fact(model, "entity_offset"); offset && has_encoder) {
        const double change = best_offset_change(fits);
        const std::vector<WeightChange> offsets = entity_offsets(model, change);
        fits.change_weights(offsets);
        changes.insert(changes.end(), offsets.begin(), offsets.end());
        model = model.with_metadata("entity_offset", fmt::to_string(*offset + change));
      }
      if (lexicon != nullptr) {
        const std::vector<WeightChange> bonuses = list_bonuses(*lexicon, corpus, fits);
        fits.change_weights(bonuses);
        changes.insert(changes.end(), bonuses.begin(), bonuses.end());
      }
      if (calibrate) model = calibrated(model, fits, nested_ ? &*nested_ : nullptr);
    }
    model = with_changed_weights(model, changes);
    if (has_fitted_tokenizer(corpus.features) && !is_bayes)
      model = model.with_metadata(repeat_bonus_key, fmt::to_string(repeat_bonus));
  }
  if (nested_ && nested_->depth() > 0) {
    model = with_nested_model(model, nested_fit(corpus, options_like(fit, options), calibrate));
  } else if (const auto earlier =
                 options.warm_start ? nested_model(*options.warm_start) : std::nullopt) {
    model = with_nested_model(model, *earlier);
  }
  fit.seconds += stopwatch.seconds();
}

}  // namespace suitei::crf
