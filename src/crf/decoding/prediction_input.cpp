// Prediction::State's encoding of its input.

#include <fmt/core.h>

#include "base/text.h"
#include "crf/decoding/prediction_state.h"
#include "crf/model_data.h"
#include "crf/sequence_error.h"

namespace suitei::crf {
namespace {

void set_distinct(LabelSets& sets, std::size_t token, std::vector<std::uint32_t>& labels) {
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  sets.set(token, labels);
  labels.clear();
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
  // In pieces, so that the names stay in cache and a long sequence never holds them all.
  constexpr std::size_t piece = 64;
  for (std::size_t t = 0; t < sequence.size(); t += piece) {
    const Range tokens{t, std::min(t + piece, sequence.size())};
    extract_attributes(tagger_->model.feature_template(), sequence, tokens, names_);
    find_attributes();
  }
  find_allowed_labels(sequence);
  lattice_.load(tagger_->potentials, input());
}

// A look-up is a chain of cache misses: slot, string start, string, row start, row. Taking each
// link for all the names before the next lets the misses overlap.
void Prediction::State::find_attributes() {
  const ModelData& model = tagger_->model.data();
  const StringIndex index = model.attributes;
  const std::span items = names_.items;
  for (const AttributeList::Item& item : items) index.prefetch(item.hash);
  candidates_.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    std::size_t at = index.home(items[i].hash);
    while (index.slots[at] != 0 && index.slots[at] >> 32U != items[i].hash) {
      if (++at == index.slots.size()) at = 0;
    }
    const std::uint32_t id = candidates_[i] = StringIndex::id_in(index.slots[at]);
    if (id == StringIndex::absent) continue;
    __builtin_prefetch(&index.starts[id]);
    __builtin_prefetch(&model.rows.starts[id]);
  }
  for (const std::uint32_t id : candidates_) {
    if (id == StringIndex::absent) continue;
    __builtin_prefetch(index.bytes.data() + index.starts[id]);
    __builtin_prefetch(model.rows.cells.data() + model.rows.starts[id]);
    __builtin_prefetch(model.weights.data() + model.rows.starts[id]);
  }
  for (std::size_t t = 0; t + 1 < names_.token_starts.size(); ++t) {
    for (std::size_t i = names_.token_starts[t]; i < names_.token_starts[t + 1]; ++i) {
      std::uint32_t id = candidates_[i];
      const std::string_view name = names_.name(items[i]);
      if (id != StringIndex::absent && index[id] != name) id = index.find(name, items[i].hash);
      if (id == StringIndex::absent) continue;
      if (items[i].value != 1 || !values_.empty()) {
        values_.resize(attributes_.size(), 1);
        values_.push_back(items[i].value);
      }
      attributes_.push_back(id);
    }
    token_starts_.push_back(attributes_.size());
  }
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
