#include "crf/corpus/prepare.h"

#include <algorithm>
#include <utility>

#include "crf/features/builtin.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"
#include "crf/text/entity_scheme.h"
#include "crf/text/label_states.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// One sequence of a corpus, with its words as the one column of `words`.
struct WordedSequence {
  const EncodedTokens& shard;
  Range tokens;
  double weight;
  const Sequence& words;
  /// See FeatureSource::Jackknifed.
  std::size_t part_by_place;
  std::size_t part_by_words;
};

template <class Visit>
void for_each_sequence(const CorpusData& corpus, Visit visit) {
  const std::size_t all = corpus.disk.sequences + corpus.sequences();
  std::size_t done = 0;
  Sequence words;
  corpus.for_each_shard([&](const EncodedTokens& shard) {
    for (std::size_t i = 0; i < shard.sequences(); ++i) {
      words.clear();
      std::uint32_t hash = 0;
      for (auto [token, last] = shard.tokens_of(i); token < last; ++token) {
        words.add_token();
        if (shard.words[token].empty()) continue;
        const std::string_view word(shard.words[token].data(), shard.words[token].size() - 1);
        words.add_column(word);
        hash = 31 * hash + hash_string(word);
      }
      // A name recurs in its own document, which must not vouch for itself.
      if (corpus.document_of(done) != 0) hash = corpus.document_of(done);
      visit(WordedSequence{shard, shard.tokens_of(i), shard.sequence_weights[i], words,
                           done++ * jackknife_parts / all,
                           std::uint64_t{hash} * jackknife_parts >> 32U});
    }
  });
}

class CorpusText final : public TrainingText {
 public:
  explicit CorpusText(const CorpusData& corpus, const LabelCounts* counts = nullptr)
      : corpus_(corpus), counts_(counts) {}

  [[nodiscard]] bool any_sequence(
      const std::function<bool(const Sequence&)>& holds) const override {
    bool found = false;
    for_each_sequence(
        corpus_, [&](const WordedSequence& sequence) { found = found || holds(sequence.words); });
    return found;
  }

  void for_each_entity(
      const std::function<void(const std::string&, std::size_t)>& visit) const override {
    EntityScheme scheme(corpus_.labels.to_strings());
    if (!scheme.marks_entities()) return;
    // For the tokens whose label is unknown.
    scheme.add_label("O");
    std::vector<std::size_t> path;
    for_each_sequence(corpus_, [&](const WordedSequence& sequence) {
      path.clear();
      for (auto [token, last] = sequence.tokens; token < last; ++token)
        path.push_back(std::min<std::size_t>(sequence.shard.gold[token], corpus_.labels.size()));
      for (const EntitySpan& span : scheme.entities(path)) {
        std::string key;
        for (std::size_t t = span.begin; t < span.end; ++t)
          append_name_key(sequence.words.word(t), key);
        visit(key, sequence.part_by_place);
      }
    });
  }

  [[nodiscard]] const LabelCounts* label_counts() const override { return counts_; }

 private:
  const CorpusData& corpus_;
  const LabelCounts* counts_;
};

/// BIOES in place of BIO lets a model learn how entities end. Adds S-X and E-X after BIO labels,
/// which keep their numbers as states. Does nothing if the labels are of another kind. With
/// `expected`, labels that mark no entity at all count as BIO.
std::optional<LabelStates> add_end_states(StringTable& labels, bool expected) {
  const std::optional<std::vector<std::string>> names =
      LabelStates::with_ends(labels.to_strings(), expected);
  if (!names || names->size() > limits::crf_labels) return std::nullopt;
  for (const std::string& name : *names) labels.intern(name);
  return LabelStates(*names, true);
}

/// B-X becomes S-X, and I-X becomes E-X, unless I-X follows.
void mark_ends(EncodedTokens& corpus, const LabelStates& states) {
  LabelSets candidates;
  LabelSets allowed;
  std::vector<std::uint32_t> found;
  for (std::size_t i = 0; i < corpus.sequences(); ++i) {
    for (auto [token, last] = corpus.tokens_of(i); token < last; ++token) {
      found.clear();
      for (const std::uint32_t label : corpus.allowed[token]) states.append_states(label, found);
      std::ranges::sort(found);
      allowed.set(token, found);

      found.clear();
      const bool is_last = token + 1 == last;
      const auto next = is_last ? std::span<const std::uint32_t>() : corpus.labels_of(token + 1);
      for (const std::uint32_t label : corpus.labels_of(token)) {
        const auto continues = [&](std::uint32_t other) { return states.continues(label, other); };
        const bool is_free = !is_last && next.empty();
        if (is_free || std::ranges::any_of(next, continues)) found.push_back(label);
        if (next.empty() || !std::ranges::all_of(next, continues))
          found.push_back(states.end_state(label));
      }
      std::ranges::sort(found);
      found.erase(std::unique(found.begin(), found.end()), found.end());
      corpus.gold[token] = found.size() == 1 ? found[0] : CorpusData::unknown_label;
      if (found.size() > 1) candidates.set(token, found);
    }
  }
  corpus.candidates = std::move(candidates);
  corpus.allowed = std::move(allowed);
}

CorpusData& take_vocabulary(const CorpusData& from, Corpus& copy) {
  CorpusData& to = copy.data();
  static_cast<Vocabulary&>(to) = static_cast<const Vocabulary&>(from);
  to.label_origins = from.label_origins;
  to.documents = from.documents;
  to.is_prepared = true;
  return to;
}

/// Copies a corpus into one that has its vocabulary, and adds to each sequence the attributes of
/// Stage::learnt under `template_for(sequence)`. With `states`, the labels become those.
template <class TemplateFor>
void copy_with_attributes(const CorpusData& from, CorpusData& to,
                          const std::optional<LabelStates>& states, TemplateFor template_for) {
  if (from.is_streamed()) {
    to.shard_bytes = from.shard_bytes;
  } else {
    constexpr std::size_t class_attributes = 8;
    to.occurrences.reserve(from.occurrences.size() + class_attributes * from.gold.size());
    to.dense.reserve(from.dense, from.gold.size());
  }
  AttributeList list;
  for_each_sequence(from, [&](const WordedSequence& sequence) {
    if (to.is_full()) {
      if (states) mark_ends(to, *states);
      to.move_to_disk();
    }
    extract_attributes(template_for(sequence), sequence.words, list, Stage::learnt);
    const EncodedTokens& shard = sequence.shard;
    for (std::size_t t = 0; t < sequence.tokens.size(); ++t) {
      const std::size_t token = sequence.tokens.begin + t;
      for (auto [k, end] = shard.occurrences_of(token); k < end; ++k)
        to.add_occurrence(shard.occurrences[k], shard.value(k));
      for (std::size_t k = list.token_starts[t]; k < list.token_starts[t + 1]; ++k) {
        const AttributeList::Item& item = list.items[k];
        to.add_occurrence(to.add_attribute(list.name(item), item.hash, item.pairing, no_rule),
                          item.value);
      }
      to.token_starts.push_back(to.occurrences.size());
      to.candidates.set(to.gold.size(), shard.candidates[token]);
      to.allowed.set(to.gold.size(), shard.allowed[token]);
      to.gold.push_back(shard.gold[token]);
    }
    to.dense.append(shard.dense, sequence.tokens.begin, sequence.tokens.size());
    to.sequence_starts.push_back(to.gold.size());
    to.sequence_weights.push_back(sequence.weight);
  });
  if (states) mark_ends(to, *states);
}

bool learns(const CorpusData& corpus) {
  return !corpus.is_prepared && corpus.features.rules().adapts_to_data && corpus.columns > 0;
}

/// Adds the training entities to those that a warm start knew, and a source for the word classes.
void note_counts(const LabelCounts& counts, Resources& resources) {
  if (counts.has_words() &&
      std::ranges::count(resources.sources, "classes", &FeatureSource::name) == 0) {
    resources.sources.push_back(std::make_shared<WordClasses>());
  }
  if (counts.entities().empty()) return;
  LabelCounts all;
  all.add_entities(counts.entities());
  if (resources.entities) all.add_entities(*resources.entities);
  resources.entities = std::make_shared<std::vector<std::uint32_t>>(all.entities());
}

}  // namespace

void add_label_counts(const CorpusData& corpus, LabelCounts& counts) {
  if (!learns(corpus)) return;
  std::vector<std::uint32_t> hashes;
  CorpusText(corpus).for_each_entity(
      [&](const std::string& key, std::size_t /*part*/) { hashes.push_back(hash_string(key)); });
  counts.add_entities(hashes);
  for_each_sequence(corpus, [&](const WordedSequence& sequence) {
    const Sequence& words = sequence.words;
    if (sequence.weight == 0 || is_by_characters(words)) return;
    for (std::size_t t = 0; t < words.size(); ++t) {
      const std::uint32_t label = sequence.shard.gold[sequence.tokens.begin + t];
      if (label == CorpusData::unknown_label || words.columns().count(t) == 0) continue;
      counts.add(folded(words.columns().at(t, 0)), corpus.labels[label], sequence.part_by_words);
    }
  });
}

PreparedCorpus::PreparedCorpus(const Corpus& corpus, bool is_shard) : given_(corpus) {
  const CorpusData& data = corpus.streamable_data();
  if (!learns(data)) return;
  LabelCounts own_counts;
  const LabelCounts* counts = data.shared_counts.get();
  if (counts == nullptr && !is_shard) {
    add_label_counts(data, own_counts);
    counts = &own_counts;
  }
  Resources resources = data.features.resources();
  if (counts != nullptr) note_counts(*counts, resources);

  std::vector<FeatureSource::Jackknifed> jackknifed;
  for (SourcePointer& source : resources.sources) {
    source->review(CorpusText(data), warnings_);
    jackknifed.push_back(source->jackknife(CorpusText(data, counts), warnings_));
    if (jackknifed.back().whole) source = jackknifed.back().whole;
  }
  CorpusData& copy = take_vocabulary(data, copy_.emplace());
  const std::optional<LabelStates> states = add_end_states(copy.labels, resources.hides_ends);
  copy_with_attributes(data, copy, states, [&](const WordedSequence& sequence) {
    Resources stand_ins = resources;
    for (std::size_t i = 0; i < jackknifed.size(); ++i) {
      const auto& [whole, by_part, parts_by_words] = jackknifed[i];
      if (by_part.empty()) continue;
      stand_ins.sources[i] =
          by_part[parts_by_words ? sequence.part_by_words : sequence.part_by_place];
    }
    return data.features.with_resources(std::move(stand_ins));
  });
  resources.hides_ends = states.has_value();
  copy.features = data.features.with_resources(std::move(resources));
}

std::optional<Corpus> with_learnt_attributes(const Corpus& corpus, const FeatureTemplate& trained) {
  const Resources& resources = trained.resources();
  if (resources.dense_width() != corpus.feature_template().resources().dense_width())
    throw InvalidArgument("the held-out data was not read with the model's word vectors");
  if (!learns(corpus.data()) ||
      std::ranges::none_of(resources.sources, &FeatureSource::depends_on_labels))
    return std::nullopt;
  Corpus copy;
  copy_with_attributes(corpus.data(), take_vocabulary(corpus.data(), copy), std::nullopt,
                       [&](const WordedSequence& /*sequence*/) { return trained; });
  return copy;
}

}  // namespace suitei::crf
