// Prediction::State's encoding of its input.

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "crf/features/builtin.h"
#include "crf/model/model_data.h"
#include "crf/model/user_names.h"
#include "crf/scores/state_kernels.h"
#include "crf/tag/prediction_state.h"
#include "crf/text/sequence_error.h"

namespace suitei::crf {
namespace {

void set_distinct(LabelSets& sets, std::size_t token, std::vector<std::uint32_t>& labels) {
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  sets.set(token, labels);
  labels.clear();
}

/// Scoring would otherwise wait for two cache misses in turn at each rare attribute. Unless it is
/// inlined first, GCC sees a function without effects and drops the call.
[[gnu::always_inline]] inline void prefetch_rows(const ModelData& model,
                                                 std::span<const std::uint32_t> attributes) {
  const std::uint32_t* starts = model.rows.starts.data();
  for (const std::uint32_t id : attributes) __builtin_prefetch(starts + id);
  for (const std::uint32_t id : attributes) {
    __builtin_prefetch(model.rows.cells.data() + starts[id]);
    __builtin_prefetch(model.weights.data() + starts[id]);
  }
}

}  // namespace

void Prediction::State::clear() {
  token_starts_.assign(1, 0);
  attributes_.clear();
  values_.clear();
  summed_.clear();
  allowed_.clear();
  user_names_.clear();
  loaded_draws_.clear();
  states_.clear();
  labels_.clear();
  mean_marginals_.clear();
  marginal_table_.clear();
}

void Prediction::State::load(const Sequence& sequence) {
  load(read(sequence));
  if (!summed_.empty()) part_.sequence = &(sequence_ = sequence);
}

SequencePart Prediction::State::read(const Sequence& sequence) {
  sourced_.assign(tagger_->model.feature_template(), sequence);
  return {&sequence, &sourced_, {0, sequence.size()}};
}

void Prediction::State::load(SequencePart part) {
  clear();
  part_ = std::move(part);
  const Sequence& sequence = *part_.sequence;
  file_ = sequence.file();
  line_ = sequence.line();
  dense_ = &part_.sourced->dense;
  if (part_.tokens.begin > 0) {
    const std::size_t width = copied_rows_.width = dense_->width;
    const auto rows =
        std::span(dense_->values).subspan(part_.tokens.begin * width, part_.tokens.size() * width);
    copied_rows_.clear();
    copied_rows_.values.assign(rows.begin(), rows.end());
    dense_ = &copied_rows_;
  }
  const ModelData& model = tagger_->model.data();
  const bool by_characters = model.features.rules().adapts_to_data && is_by_characters(sequence);
  if (!caches_) caches_ = tagger_->borrow_cache();
  std::unique_ptr<AttributeCache>& cache = (*caches_)[by_characters ? 1 : 0];
  if (!cache) {
    // Draws and edges need each attribute, and with very many labels a token allows only a few.
    constexpr std::size_t most_labels = 256;
    const bool sums =
        tagger_->draws.empty() && !model.has_edge_attributes && model.labels.size() <= most_labels;
    cache = std::make_unique<AttributeCache>(model, by_characters,
                                             sums ? &tagger_->potentials : nullptr);
  }
  find_attributes(cache->serves(sequence, part_.tokens) ? cache.get() : nullptr);
  find_allowed_labels();
  lattice_.load(tagger_->potentials, input());
  if (model.user_names) hold_user_names();
}

void Prediction::State::find_attributes(AttributeCache* cache) {
  const Range all = part_.tokens;
  const bool sums = cache != nullptr && cache->has_sums();
  const std::size_t stride = sums ? lattice::padded(tagger_->potentials.labels()) : 0;
  require_memory(static_cast<double>(4 * sizeof(double) * stride * all.size()),
                 "the longest sequence", "separate sequences with blank lines");
  summed_.assign(all.size() * stride, 0);
  // In pieces, so that a long sequence never holds all its names.
  constexpr std::size_t piece = 128;
  for (std::size_t t = all.begin; t < all.end; t += piece) {
    const Range tokens{t, std::min(t + piece, all.end)};
    append_attributes(tokens, cache);
    if (sums)
      cache->add_sums(std::span(summed_).subspan((t - all.begin) * stride, tokens.size() * stride));
  }
  if (sums && dense_->width > 0)
    state_kernels().add_dense_scores(*dense_, tagger_->dense_weights.data(), stride, summed_);
}

void Prediction::State::list_all_attributes() {
  if (summed_.empty()) return;
  token_starts_.assign(1, 0);
  attributes_.clear();
  values_.clear();
  find_attributes(nullptr);
}

void Prediction::State::return_cache() {
  if (caches_) tagger_->return_cache(std::move(caches_));
}

void Prediction::State::append_attributes(Range tokens, AttributeCache* cache) {
  const Sequence& sequence = *part_.sequence;
  const std::span<const Sequence> sourced = part_.sourced->attributes;
  const std::size_t first = size();
  static const FeatureTemplate ready_made(FeatureTemplate::Syntax::none, {});
  const ModelData& model = tagger_->model.data();
  const auto cached =
      cache != nullptr ? cache->find(sequence, tokens) : std::span<const std::uint32_t>();
  std::span<const std::uint32_t> named;
  if (cache == nullptr || !sequence.attributes().empty() ||
      !std::ranges::all_of(sourced, &Sequence::empty)) {
    extract_attributes(cache == nullptr ? model.features : ready_made, sequence, tokens, names_,
                       Stage::all, sourced);
    named = finder_.find(model, names_);
  }
  const auto has_value = [](const AttributeList::Item& item) { return item.value != 1; };
  const bool has_values =
      !values_.empty() || (!named.empty() && std::ranges::any_of(names_.items, has_value));
  const std::size_t rules = cached.size() / tokens.size();
  std::size_t count = attributes_.size();
  std::size_t further = 0;
  for (std::size_t t = 0; !part_.attributes.empty() && t < tokens.size(); ++t)
    further += part_.attributes[first + t].size();
  attributes_.resize(count + cached.size() + named.size() + further);
  if (has_values) values_.resize(attributes_.size(), 1);
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    for (const std::uint32_t id : cached.subspan(t * rules, rules)) {
      attributes_[count] = id;
      count += id != StringIndex::absent ? 1 : 0;
    }
    const Range own =
        named.empty() ? Range{} : Range{names_.token_starts[t], names_.token_starts[t + 1]};
    for (std::size_t i = own.begin; i < own.end; ++i) {
      const bool is_known = named[i] != StringIndex::absent;
      attributes_[count] = named[i];
      if (has_values) values_[count] = is_known ? names_.items[i].value : 1;
      count += is_known ? 1 : 0;
    }
    for (const std::uint32_t id : part_.attributes[first + t]) attributes_[count++] = id;
    token_starts_.push_back(count);
  }
  attributes_.resize(count);
  if (has_values) values_.resize(count);
  if (cache != nullptr) prefetch_rows(model, std::span(attributes_).subspan(token_starts_[first]));
}

void Prediction::State::find_allowed_labels() {
  const Sequence& sequence = *part_.sequence;
  const TokenTexts& names = sequence.allowed_labels();
  const TokenTexts& own = sequence.labels();
  if (names.empty() && !tagger_->keep_labels && part_.states.empty()) return;
  std::vector<std::uint32_t> ids;
  for (auto [t, end] = part_.tokens; t < end; ++t) {
    for (std::size_t i = 0; tagger_->keep_labels && i < own.count(t); ++i) {
      if (const auto id = tagger_->model.find_label(own.at(t, i)))
        tagger_->states.append_states(*id, ids);
    }
    for (std::size_t i = 0, count = ids.empty() ? names.count(t) : 0; i < count; ++i) {
      const std::optional<std::size_t> id = tagger_->model.find_label(names.at(t, i));
      if (!id) {
        throw token_error(sequence, t,
                          fmt::format("the model has no label '{}'", printable(names.at(t, i))));
      }
      tagger_->states.append_states(*id, ids);
    }
    const std::span held = part_.states[t - part_.tokens.begin];
    if (!held.empty()) ids.assign(held.begin(), held.end());
    set_distinct(allowed_, t - part_.tokens.begin, ids);
  }
}

// A name gives way to a longer entity that holds it, as Japan does to the Bank of Japan, and to
// labels that the caller fixed.
void Prediction::State::hold_user_names() {
  const EntityScheme& scheme = tagger_->scheme;
  user_names_ = tagger_->model.data().user_names->find(*part_.sequence, part_.tokens);
  if (user_names_.empty()) return;
  const std::vector<EntitySpan> found = scheme.entities(states());
  std::erase_if(user_names_, [&](const EntitySpan& name) {
    for (std::size_t t = name.begin; t < name.end; ++t) {
      if (slot_of(allowed(t), scheme.label_in(name, t)) == allowed(t).size()) return true;
    }
    const auto around = std::ranges::lower_bound(found, name.end, {}, &EntitySpan::end);
    return around != found.end() && around->begin <= name.begin &&
           around->end - around->begin > name.end - name.begin;
  });
  constexpr std::uint32_t unheld = UINT32_MAX;
  std::vector<std::uint32_t> held(size() + 2, unheld);
  for (const EntitySpan& name : user_names_) {
    for (std::size_t t = name.begin; t < name.end; ++t) held[t + 1] = scheme.label_in(name, t);
  }
  LabelSets narrowed;
  std::vector<std::uint32_t> ids;
  for (std::size_t t = 0; t < size(); ++t) {
    const std::uint32_t before = held[t];
    const std::uint32_t after = held[t + 2];
    for (const std::uint32_t state : allowed(t)) {
      const bool would_join = (before != unheld && scheme.joins(before, state)) ||
                              (after != unheld && scheme.joins(state, after));
      if (held[t + 1] == unheld ? !would_join : state == held[t + 1]) ids.push_back(state);
    }
    set_distinct(narrowed, t, ids);
  }
  allowed_ = std::move(narrowed);
  states_.clear();
  loaded_draws_.clear();
  mean_marginals_.clear();
  lattice_.load(tagger_->potentials, input());
}

bool Prediction::State::is_user_name(const EntitySpan& entity) const {
  const auto name = std::ranges::lower_bound(user_names_, entity.begin, {}, &EntitySpan::begin);
  return name != user_names_.end() && *name == entity;
}

void Prediction::State::load(const EncodedTokens& corpus, std::size_t sequence,
                             std::span<const std::uint32_t> attribute_ids,
                             std::span<const std::uint32_t> label_ids) {
  clear();
  file_.clear();
  copied_rows_.clear();
  copied_rows_.append(corpus.dense, corpus.tokens_of(sequence).begin,
                      corpus.tokens_of(sequence).size());
  dense_ = &copied_rows_;
  std::vector<std::uint32_t> ids;
  for (auto [token, last] = corpus.tokens_of(sequence); token < last; ++token) {
    for (auto [i, end] = corpus.occurrences_of(token); i < end; ++i) {
      const std::uint32_t id = attribute_ids[corpus.occurrences[i]];
      if (id == StringIndex::absent) continue;
      attributes_.push_back(id);
      if (!corpus.values.empty()) values_.push_back(corpus.values[i]);
    }
    for (const std::uint32_t label : corpus.allowed[token]) {
      if (label_ids[label] != StringIndex::absent)
        tagger_->states.append_states(label_ids[label], ids);
    }
    set_distinct(allowed_, size(), ids);
    token_starts_.push_back(attributes_.size());
  }
  lattice_.load(tagger_->potentials, input());
}

void Prediction::State::require_path(bool found, const Lattice& lattice) const {
  if (found) return;
  Sequence origin;
  origin.set_origin(file_, line_);
  if (lattice.has_overflowed()) {
    throw token_error(origin, lattice.dead_end(), "its scores are too large for 64-bit floats",
                      "scale down the attributes' values");
  }
  throw token_error(
      origin, lattice.dead_end(), "the constraints leave it no label",
      "check its allowed labels and its neighbours' against the forbidden transitions");
}

}  // namespace suitei::crf
