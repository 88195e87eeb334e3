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
  if (!sequence.empty()) {
    extract_attributes(tagger_->model.feature_template(), sequence, names_);
    find_attributes();
    find_allowed_labels(sequence);
  }
  lattice_.load(tagger_->potentials, input());
}

void Prediction::State::find_attributes() {
  const ModelData& model = tagger_->model.data();
  constexpr std::size_t lookahead = 16;
  const auto& items = names_.items;
  for (std::size_t t = 0; t + 1 < names_.token_starts.size(); ++t) {
    for (std::size_t i = names_.token_starts[t]; i < names_.token_starts[t + 1]; ++i) {
      if (i + lookahead < items.size()) model.attributes.prefetch(items[i + lookahead].hash);
      const std::uint32_t id = model.attributes.find(names_.name(items[i]), items[i].hash);
      if (id == StringIndex::absent) continue;
      attributes_.push_back(id);
      values_.push_back(items[i].value);
    }
    token_starts_.push_back(attributes_.size());
  }
}

void Prediction::State::find_allowed_labels(const Sequence& sequence) {
  const TokenTexts& names = sequence.allowed_labels();
  if (names.empty()) return;
  std::vector<std::uint32_t> ids;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    for (std::size_t i = 0; i < names.count(t); ++i) {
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
