// Prediction::State's encoding of its input.

#include <fmt/core.h>

#include "base/text.h"
#include "crf/model/model_data.h"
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
  allowed_.clear();
  loaded_draws_.clear();
  labels_.clear();
  mean_marginals_.clear();
  marginal_table_.clear();
}

void Prediction::State::load(const Sequence& sequence) {
  clear();
  file_ = sequence.file();
  line_ = sequence.line();
  if (!cache_) cache_ = tagger_->borrow_cache();
  const bool is_cached = cache_->serves(sequence);
  // In pieces, so that a long sequence never holds all its names.
  constexpr std::size_t piece = 128;
  for (std::size_t t = 0; t < sequence.size(); t += piece) {
    const Range tokens{t, std::min(t + piece, sequence.size())};
    is_cached ? append_cached_attributes(sequence, tokens) : append_attributes(sequence, tokens);
  }
  find_allowed_labels(sequence);
  lattice_.load(tagger_->potentials, input());
}

void Prediction::State::return_cache() {
  if (cache_) tagger_->return_cache(std::move(cache_));
}

void Prediction::State::append_cached_attributes(const Sequence& sequence, Range tokens) {
  const std::span<const std::uint32_t> ids = cache_->find(sequence, tokens);
  const std::size_t rules = ids.size() / tokens.size();
  std::size_t count = attributes_.size();
  attributes_.resize(count + ids.size());
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    for (const std::uint32_t id : ids.subspan(t * rules, rules)) {
      attributes_[count] = id;
      count += id != StringIndex::absent ? 1 : 0;
    }
    token_starts_.push_back(count);
  }
  attributes_.resize(count);
  prefetch_rows(tagger_->model.data(), std::span(attributes_).subspan(token_starts_[tokens.begin]));
}

void Prediction::State::append_attributes(const Sequence& sequence, Range tokens) {
  extract_attributes(tagger_->model.feature_template(), sequence, tokens, names_);
  const std::span<const std::uint32_t> ids = finder_.find(tagger_->model.data(), names_);
  const auto has_value = [](const AttributeList::Item& item) { return item.value != 1; };
  const bool has_values = !values_.empty() || std::ranges::any_of(names_.items, has_value);
  std::size_t count = attributes_.size();
  attributes_.resize(count + ids.size());
  if (has_values) values_.resize(attributes_.size(), 1);
  for (std::size_t t = 0; t + 1 < names_.token_starts.size(); ++t) {
    for (std::size_t i = names_.token_starts[t], end = names_.token_starts[t + 1]; i < end; ++i) {
      attributes_[count] = ids[i];
      if (has_values) values_[count] = names_.items[i].value;
      count += ids[i] != StringIndex::absent ? 1 : 0;
    }
    token_starts_.push_back(count);
  }
  attributes_.resize(count);
  if (has_values) values_.resize(count);
}

void Prediction::State::find_allowed_labels(const Sequence& sequence) {
  const TokenTexts& names = sequence.allowed_labels();
  const TokenTexts& own = sequence.labels();
  if (names.empty() && !tagger_->keep_labels) return;
  std::vector<std::uint32_t> ids;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    for (std::size_t i = 0; tagger_->keep_labels && i < own.count(t); ++i) {
      if (const auto id = tagger_->model.find_label(own.at(t, i))) ids.push_back(*id);
    }
    for (std::size_t i = 0, count = ids.empty() ? names.count(t) : 0; i < count; ++i) {
      const std::optional<std::size_t> id = tagger_->model.find_label(names.at(t, i));
      if (!id) {
        throw token_error(sequence, t,
                          fmt::format("the model has no label '{}'", printable(names.at(t, i))));
      }
      ids.push_back(*id);
    }
    set_distinct(allowed_, t, ids);
  }
}

void Prediction::State::load(const CorpusData& corpus, std::size_t sequence,
                             std::span<const std::uint32_t> attribute_ids,
                             std::span<const std::uint32_t> label_ids) {
  clear();
  file_.clear();
  std::vector<std::uint32_t> ids;
  for (auto [token, last] = corpus.tokens_of(sequence); token < last; ++token) {
    for (auto [i, end] = corpus.occurrences_of(token); i < end; ++i) {
      const std::uint32_t id = attribute_ids[corpus.occurrences[i]];
      if (id == StringIndex::absent) continue;
      attributes_.push_back(id);
      if (!corpus.values.empty()) values_.push_back(corpus.values[i]);
    }
    for (const std::uint32_t label : corpus.allowed[token]) {
      if (label_ids[label] != StringIndex::absent) ids.push_back(label_ids[label]);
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
