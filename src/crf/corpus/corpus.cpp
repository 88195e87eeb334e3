#include "suitei/crf/corpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "crf/corpus/corpus_data.h"
#include "crf/features/attribute_list.h"
#include "crf/features/resources.h"
#include "crf/text/sequence_error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

std::vector<std::uint32_t> intern_labels(StringTable& table, const TokenTexts& names,
                                         std::size_t token) {
  std::vector<std::uint32_t> ids(names.count(token));
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = table.intern(names.at(token, i));
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::string place_of(const Sequence& sequence, std::size_t t) {
  if (sequence.file().empty()) return {};
  return sequence.line() == 0 ? fmt::format("{}, position {}: ", sequence.file(), t)
                              : fmt::format("{}:{}: ", sequence.file(),
                                            sequence.line() + (sequence.has_text() ? 0 : t));
}

void append_labels(CorpusData& data, const Sequence& sequence, std::size_t t) {
  const std::size_t token = data.gold.size();
  std::vector<std::uint32_t> labels = intern_labels(data.labels, sequence.labels(), t);
  const std::vector<std::uint32_t> allowed =
      intern_labels(data.labels, sequence.allowed_labels(), t);
  if (data.label_origins.size() < data.labels.size()) {
    data.label_origins.resize(data.labels.size(), place_of(sequence, t));
  }
  if (labels.empty()) labels = allowed;
  data.gold.push_back(labels.size() == 1 ? labels[0] : CorpusData::unknown_label);
  if (labels.size() > 1) data.candidates.set(token, labels);
  data.allowed.set(token, allowed);
}

/// Finds every fault before anything is added, so a refused sequence leaves the corpus as it was.
void check_labels(const CorpusData& data, const Sequence& sequence) {
  const TokenTexts& labels = sequence.labels();
  const TokenTexts& allowed = sequence.allowed_labels();
  StringTable fresh;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    for (const TokenTexts* names : {&labels, &allowed}) {
      for (std::size_t i = 0; i < names->count(t); ++i) {
        if (data.labels.find(names->at(t, i)) == StringIndex::absent) fresh.intern(names->at(t, i));
      }
    }
    if (data.labels.size() + fresh.size() > limits::crf_labels) {
      throw token_error(sequence, t, fmt::format("found more than {} labels", limits::crf_labels),
                        "check that the last column holds the labels");
    }
    for (std::size_t i = 0; allowed.count(t) > 0 && i < labels.count(t); ++i) {
      std::size_t j = 0;
      while (j < allowed.count(t) && allowed.at(t, j) != labels.at(t, i)) ++j;
      if (j == allowed.count(t)) {
        throw token_error(sequence, t, "its label is not among its allowed labels");
      }
    }
  }
}

/// A model that is trained on raw text reads it too.
void note_raw_text(CorpusData& data, std::span<const Sequence> sequences) {
  const auto is_text = [](const Sequence& sequence) {
    return !sequence.empty() && sequence.has_text();
  };
  if (data.features.resources().tokenizer || std::ranges::none_of(sequences, is_text)) return;
  Resources resources = data.features.resources();
  resources.tokenizer = unicode_tokenizer();
  data.features = data.features.with_resources(std::move(resources));
}

/// Names take ten times the room of ids, so a long sequence is expanded so many tokens at a time.
constexpr std::size_t piece_tokens = 4096;

Range piece_from(const Sequence& sequence, std::size_t begin) {
  return {begin, std::min(begin + piece_tokens, sequence.size())};
}

/// Finds any fault in the sequence, and leaves its first piece in `list`.
void expand(const FeatureTemplate& features, const Sequence& sequence, AttributeList& list) {
  for (std::size_t begin = piece_tokens; begin < sequence.size(); begin += piece_tokens)
    extract_attributes(features, sequence, piece_from(sequence, begin), list, Stage::fixed);
  extract_attributes(features, sequence, piece_from(sequence, 0), list, Stage::fixed);
}

void append_sequence(CorpusData& data, const Sequence& sequence, AttributeList& list) {
  if (sequence.empty()) return;
  check_labels(data, sequence);
  if (data.is_full()) data.move_to_disk();
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    const std::size_t place = t % piece_tokens;
    if (place == 0) {
      if (t > 0)
        extract_attributes(data.features, sequence, piece_from(sequence, t), list, Stage::fixed);
      data.attributes.index().prefetch_all(list.items, &AttributeList::Item::hash);
    }
    for (std::size_t i = list.token_starts[place]; i < list.token_starts[place + 1]; ++i) {
      const AttributeList::Item& item = list.items[i];
      const std::uint32_t attribute =
          data.add_attribute(list.name(item), item.hash, item.pairing, item.rule);
      data.add_occurrence(attribute, item.value);
    }
    data.token_starts.push_back(data.occurrences.size());
    data.columns = std::max(data.columns, sequence.columns().count(t));
    append_labels(data, sequence, t);
  }
  data.sequence_starts.push_back(data.gold.size());
  data.sequence_weights.push_back(sequence.weight());
}

}  // namespace

Corpus::Corpus(FeatureTemplate features) : data_(std::make_unique<CorpusData>()) {
  data_->features = std::move(features);
}

Corpus::Corpus(const Corpus& other) : data_(std::make_unique<CorpusData>(*other.data_)) {}

Corpus::Corpus(Corpus&& other) noexcept = default;

Corpus& Corpus::operator=(Corpus other) noexcept {
  data_.swap(other.data_);
  return *this;
}

Corpus::~Corpus() = default;

void Corpus::add(const Sequence& sequence) {
  AttributeList list;
  expand(data_->features, sequence, list);
  append_sequence(*data_, sequence, list);
  note_raw_text(*data_, {&sequence, 1});
}

void Corpus::add(std::span<const Sequence> sequences, int threads) {
  note_raw_text(*data_, sequences);
  // Ids follow first appearance, so one member numbers a group while the rest expand the next.
  constexpr std::size_t group = 64;
  Team team(sequences.size() > group ? resolve_threads(threads) : 1);
  std::vector<AttributeList> expanded(group);
  std::vector<AttributeList> expanding(group);
  std::span<const Sequence> ready;
  while (!sequences.empty() || !ready.empty()) {
    const std::span<const Sequence> next = sequences.first(std::min(group, sequences.size()));
    team.for_each(next.size() + 1, [&](std::size_t job, int /*member*/) {
      if (job > 0) return expand(data_->features, next[job - 1], expanding[job - 1]);
      for (std::size_t i = 0; i < ready.size(); ++i) append_sequence(*data_, ready[i], expanded[i]);
    });
    expanded.swap(expanding);
    ready = next;
    sequences = sequences.subspan(next.size());
  }
}

void Corpus::add_label(std::string_view label) { data_->labels.intern(label); }

void append_sequences(CorpusData& to, const CorpusData& from,
                      std::span<const std::size_t> positions) {
  to.columns = std::max(to.columns, from.columns);
  std::vector<std::uint32_t> label_ids(from.labels.size());
  for (std::size_t y = 0; y < label_ids.size(); ++y)
    label_ids[y] = to.labels.intern(from.labels[y]);
  const auto renumber = [&](std::span<const std::uint32_t> labels) {
    std::vector<std::uint32_t> ids(labels.size());
    std::ranges::transform(labels, ids.begin(), [&](std::uint32_t y) { return label_ids[y]; });
    std::ranges::sort(ids);
    return ids;
  };
  std::vector<std::uint32_t> renumbered(from.attributes.size(), StringIndex::absent);
  for (const std::size_t position : positions) {
    if (position >= from.sequences())
      throw InvalidArgument(fmt::format("no sequence {}", position));
    for (auto [token, last] = from.tokens_of(position); token < last; ++token) {
      for (auto [i, end] = from.occurrences_of(token); i < end; ++i) {
        const std::uint32_t attribute = from.occurrences[i];
        if (renumbered[attribute] == StringIndex::absent) {
          renumbered[attribute] = to.add_attribute(from, attribute);
        }
        to.add_occurrence(renumbered[attribute], from.value(i));
      }
      to.token_starts.push_back(to.occurrences.size());
      to.candidates.set(to.gold.size(), renumber(from.candidates[token]));
      to.allowed.set(to.gold.size(), renumber(from.allowed[token]));
      const std::uint32_t gold = from.gold[token];
      to.gold.push_back(gold == CorpusData::unknown_label ? gold : label_ids[gold]);
    }
    to.sequence_starts.push_back(to.gold.size());
    to.sequence_weights.push_back(from.sequence_weights[position]);
  }
}

Corpus Corpus::subset(std::span<const std::size_t> positions) const {
  Corpus result(data_->features);
  append_sequences(*result.data_, data(), positions);
  return result;
}

std::size_t Corpus::sequences() const { return data_->disk.sequences + data_->sequences(); }

std::size_t Corpus::tokens() const { return data_->disk.tokens + data_->gold.size(); }

const CorpusData& Corpus::data() const {
  if (data_->is_streamed()) {
    throw MemoryError(
        "the corpus is too large for memory, and only train() with L-BFGS streams it");
  }
  return *data_;
}

CorpusData& Corpus::data() { return const_cast<CorpusData&>(std::as_const(*this).data()); }

std::size_t Corpus::attributes() const { return data_->attributes.size(); }

std::vector<std::string> Corpus::labels() const { return data_->labels.to_strings(); }

const FeatureTemplate& Corpus::feature_template() const { return data_->features; }

}  // namespace suitei::crf
