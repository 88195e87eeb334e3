#include "suitei/crf/corpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/interrupt.h"
#include "crf/corpus/corpus_data.h"
#include "crf/features/attribute_list.h"
#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/features/word_forms.h"
#include "crf/text/sequence_error.h"
#include "io/bytes/spool.h"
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

/// The attributes of one sequence, on their way into a corpus.
struct Expansion {
  /// Finds any fault in the sequence, and lists its first piece.
  void start(const FeatureTemplate& features, const Sequence& sequence) {
    sourced.assign(features, sequence, Stage::fixed);
    for (std::size_t begin = piece_tokens; begin < sequence.size(); begin += piece_tokens)
      list_piece(features, sequence, begin);
    list_piece(features, sequence, 0);
  }

  void list_piece(const FeatureTemplate& features, const Sequence& sequence, std::size_t begin) {
    extract_attributes(features, sequence, {begin, std::min(begin + piece_tokens, sequence.size())},
                       list, Stage::fixed, sourced.attributes);
  }

  SourceFeatures sourced;
  AttributeList list;
};

void append_sequence(CorpusData& data, const Sequence& sequence, Expansion& expansion) {
  if (sequence.empty()) return;
  check_labels(data, sequence);
  if (data.is_full()) data.move_to_disk();
  const std::size_t dense_values = data.dense.size() + expansion.sourced.dense.size();
  if (dense_values > std::max(data.dense.values.capacity(), data.dense.codes.capacity())) {
    // The trainer's batches hold the rows a second time.
    require_memory(2.0 * static_cast<double>(data.dense.bytes()),
                   "training with word vectors or an encoder", "use one with fewer dimensions");
  }
  data.dense.append(expansion.sourced.dense, 0, sequence.size());
  const AttributeList& list = expansion.list;
  std::string word;
  std::string buffer;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    const std::size_t place = t % piece_tokens;
    if (place == 0) {
      if (t > 0) expansion.list_piece(data.features, sequence, t);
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
    if (data.features.rules().adapts_to_data && sequence.columns().count(t) > 0) {
      word = composed_word(sequence.columns().at(t, 0), buffer);
      data.words.set(data.gold.size(), {word.c_str(), word.size() + 1});
    }
    append_labels(data, sequence, t);
  }
  data.sequence_starts.push_back(data.gold.size());
  data.sequence_weights.push_back(sequence.weight());
}

}  // namespace

void CorpusData::move_to_disk() {
  if (sequences() == 0) return;
  if (!disk.spool) disk.spool = std::make_shared<io::Spool>();
  EncodedTokens& held = *this;
  disk.places.push_back(disk.spool->write(held));
  disk.sequences += sequences();
  disk.tokens += gold.size();
  held = EncodedTokens();
}

const EncodedTokens& CorpusData::shard(std::size_t index, EncodedTokens& room) const {
  if (index == disk.places.size()) return *this;
  disk.spool->read(disk.places[index], room);
  return room;
}

void CorpusData::for_each_shard(const std::function<void(const EncodedTokens&)>& visit) const {
  EncodedTokens room;
  for (std::size_t index = 0; index < shards(); ++index) visit(shard(index, room));
}

Corpus::Corpus(FeatureTemplate features) : data_(std::make_unique<CorpusData>()) {
  for (const std::string& name : features.resources().dense_attributes())
    data_->add_attribute(name, hash_string(name), pairs_with_label, no_rule);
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
  InterruptScope::poll();
  Expansion expansion;
  expansion.start(data_->features, sequence);
  append_sequence(*data_, sequence, expansion);
  note_raw_text(*data_, {&sequence, 1});
}

void Corpus::add(std::span<const Sequence> sequences, int threads) {
  note_raw_text(*data_, sequences);
  // Ids follow first appearance, so one member numbers a group while the rest expand the next.
  constexpr std::size_t group = 64;
  const bool has_rows = data_->features.resources().dense_width() > 0;
  Team team(sequences.size() > (has_rows ? 1 : group) ? resolve_threads(threads) : 1);
  std::vector<Expansion> expanded(group);
  std::vector<Expansion> expanding(group);
  std::span<const Sequence> ready;
  while (!sequences.empty() || !ready.empty()) {
    InterruptScope::poll();
    const std::span<const Sequence> next = sequences.first(std::min(group, sequences.size()));
    team.for_each(next.size() + 1, [&](std::size_t job, int /*member*/) {
      if (job > 0) return expanding[job - 1].start(data_->features, next[job - 1]);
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
      to.words.set(to.gold.size(), from.words[token]);
      to.dense.append(from.dense, token, 1);
      const std::uint32_t gold = from.gold[token];
      to.gold.push_back(gold == CorpusData::unknown_label ? gold : label_ids[gold]);
    }
    if (from.document_of(position) != 0) {
      to.documents.resize(to.sequences());
      to.documents.push_back(from.documents[position]);
    }
    to.sequence_starts.push_back(to.gold.size());
    to.sequence_weights.push_back(from.sequence_weights[position]);
  }
}

void append_sequences(CorpusData& to, const CorpusData& from) {
  std::vector<std::size_t> positions(from.sequences());
  std::iota(positions.begin(), positions.end(), 0);
  append_sequences(to, from, positions);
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
