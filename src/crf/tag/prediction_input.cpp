// Prediction::State's encoding of its input.

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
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
  has_lattice_ = false;
  compiled_ = nullptr;
  compiled_ids_.clear();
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
  size_ = part_.tokens.size();
  longest_ = std::max(longest_, size_);
  variant_ = tagger_->variant_for(sequence);
  const CompiledModel& compiled = *tagger_->compiled[variant_];
  if (compiled.serves(sequence, part_.tokens)) compiled_ = &compiled;
  find_allowed_labels();
  // Input that the tables do not serve may be at fault, and that is reported now.
  if (compiled_ == nullptr) lattice();
  if (tagger_->model.data().user_names) hold_user_names();
}

FeatureLattice& Prediction::State::lattice() {
  if (has_lattice_) return lattice_;
  with_scorer<double>([&](TokenScorer<double>* scorer) { find_attributes(scorer); });
  lattice_.load(tagger_->potentials, input());
  has_lattice_ = true;
  return lattice_;
}

bool Prediction::State::has_uncompiled_attributes() const {
  return !part_.attributes.empty() ||
         (compiled_->has_template() && !part_.sequence->attributes().empty()) ||
         !std::ranges::all_of(part_.sourced->attributes, &Sequence::empty);
}

// The work goes in pieces, so that a long sequence never holds all its names.
void Prediction::State::find_attributes(TokenScorer<double>* scorer) {
  static const FeatureTemplate no_rules(FeatureTemplate::Syntax::none, {});
  const bool sums = compiled_ != nullptr && compiled_->gives_scores();
  const std::size_t stride = sums ? compiled_->stride<double>() : 0;
  require_memory(static_cast<double>(4 * sizeof(double) * stride * size()), "the longest sequence",
                 "separate sequences with blank lines");
  token_starts_.assign(1, 0);
  attributes_.clear();
  values_.clear();
  summed_.clear();
  summed_.reserve(stride * size());
  const bool has_others = scorer != nullptr && has_uncompiled_attributes();
  for (auto [t, end] = part_.tokens; t < end; t += scored_tokens) {
    const Range tokens{t, std::min(t + scored_tokens, end)};
    compiled_ids_.clear();
    if (scorer == nullptr) {
      summed_.resize(summed_.size() + tokens.size() * stride);
      list_attributes(tokens, &tagger_->model.feature_template(), sums ? compiled_ : nullptr);
      continue;
    }
    take_compiled_rows(scorer->rows(*part_.sequence, tokens), tokens);
    if (sums && !has_others) {
      token_starts_.resize(token_starts_.size() + tokens.size(), 0);
    } else {
      list_attributes(tokens, has_others && compiled_->has_template() ? &no_rules : nullptr,
                      nullptr);
    }
  }
  if (sums && dense_->width > 0)
    state_kernels().add_dense_scores(*dense_, tagger_->dense_weights.data(), stride, summed_);
}

void Prediction::State::take_compiled_rows(std::span<const double> rows, Range tokens) {
  const CompiledModel& compiled = *compiled_;
  if (compiled.gives_scores()) {
    summed_.insert(summed_.end(), rows.begin(), rows.end());
    return;
  }
  const TemplateRules& rules = compiled.rules();
  thread_local std::vector<std::uint32_t> ids;
  ids.resize(rules.rules.size());
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    const std::uint8_t excluded = rules.excluded_at(tokens.begin + t);
    std::size_t count = 0;
    for (std::size_t rule = 0; rule < ids.size(); ++rule) {
      const auto number = static_cast<std::uint32_t>(rows[t * compiled.stride<double>() + rule]);
      ids[count] = number - 1;
      count += number != 0 && (rules.rules[rule].pairing & excluded) == 0 ? 1 : 0;
    }
    compiled_ids_.set(t, std::span(ids).first(count));
    prefetch_rows(compiled.model(), compiled_ids_[t]);
  }
}

void Prediction::State::list_attributes(Range tokens, const FeatureTemplate* features,
                                        const CompiledModel* adds) {
  const std::size_t first = token_starts_.size() - 1;
  std::span<const std::uint32_t> named;
  if (features != nullptr) {
    extract_attributes(*features, *part_.sequence, tokens, names_, Stage::all,
                       part_.sourced->attributes);
    named = finder_.find(tagger_->model.data(), names_);
  }
  const auto has_value = [](const AttributeList::Item& item) { return item.value != 1; };
  const bool has_values =
      !values_.empty() || (!named.empty() && std::ranges::any_of(names_.items, has_value));
  std::size_t count = attributes_.size();
  std::size_t most = count + named.size();
  for (std::size_t t = 0; t < tokens.size(); ++t)
    most += compiled_ids_[t].size() + part_.attributes[first + t].size();
  attributes_.resize(most);
  if (has_values) values_.resize(most, 1);
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    for (const std::uint32_t id : compiled_ids_[t]) attributes_[count++] = id;
    const Range own =
        named.empty() ? Range{} : Range{names_.token_starts[t], names_.token_starts[t + 1]};
    for (std::size_t i = own.begin; i < own.end; ++i) {
      const AttributeList::Item& item = names_.items[i];
      const bool is_known = named[i] != StringIndex::absent;
      if (adds != nullptr && (item.rule != no_rule || !adds->has_template())) {
        if (is_known && item.value != 0)
          adds->add_scores(named[i], &summed_[(first + t) * adds->stride<double>()]);
        continue;
      }
      attributes_[count] = named[i];
      if (has_values) values_[count] = is_known ? item.value : 1;
      count += is_known ? 1 : 0;
    }
    for (const std::uint32_t id : part_.attributes[first + t]) attributes_[count++] = id;
    token_starts_.push_back(count);
  }
  attributes_.resize(count);
  if (has_values) values_.resize(count);
}

void Prediction::State::list_all_attributes() {
  lattice();
  if (summed_.empty()) return;
  summed_.clear();
  token_starts_.assign(1, 0);
  attributes_.clear();
  values_.clear();
  const Range all = part_.tokens;
  for (std::size_t t = all.begin; t < all.end; t += scored_tokens) {
    list_attributes({t, std::min(t + scored_tokens, all.end)}, &tagger_->model.feature_template(),
                    nullptr);
  }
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
  lattice();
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
    set_distinct(allowed_, token_starts_.size() - 1, ids);
    token_starts_.push_back(attributes_.size());
  }
  size_ = token_starts_.size() - 1;
  longest_ = std::max(longest_, size_);
  has_lattice_ = true;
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
