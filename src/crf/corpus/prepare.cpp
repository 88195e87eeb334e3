#include "crf/corpus/prepare.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "crf/corpus/hidden_states.h"
#include "crf/features/builtin.h"
#include "crf/features/lexicon.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"
#include "crf/features/word_vectors.h"
#include "crf/text/entity_scheme.h"

namespace suitei::crf {
namespace {

/// One sequence of a corpus, with its words read back from their attributes.
struct WordedSequence {
  const EncodedTokens& shard;
  Range tokens;
  double weight;
  /// Its tenth of the corpus, by its place, since a name recurs within an article.
  std::size_t part_by_place;
  const Sequence& words;
};

template <class Visit>
void for_each_sequence(const CorpusData& corpus, Visit visit) {
  const std::size_t all = corpus.disk.sequences + corpus.sequences();
  std::size_t done = 0;
  Sequence words;
  corpus.for_each_shard([&](const EncodedTokens& shard) {
    for (std::size_t i = 0; i < shard.sequences(); ++i) {
      words.clear();
      for (auto [token, last] = shard.tokens_of(i); token < last; ++token) {
        words.add_token();
        const Range occurrences = shard.occurrences_of(token);
        if (occurrences.size() <= word_rule) continue;
        const std::uint32_t attribute = shard.occurrences[occurrences.begin + word_rule];
        if (corpus.rules[attribute] == word_rule)
          words.add_column(corpus.attributes[attribute].substr(word_prefix.size()));
      }
      visit(WordedSequence{shard, shard.tokens_of(i), shard.sequence_weights[i],
                           done++ * jackknife_parts / all, words});
    }
  });
}

/// By its words alone, so that repeats share a part and shards agree on it.
std::size_t part_by_words(const Sequence& words) {
  std::uint32_t hash = 0;
  for (std::size_t t = 0; t < words.size(); ++t) {
    if (words.columns().count(t) > 0) hash = 31 * hash + hash_string(words.columns().at(t, 0));
  }
  return std::uint64_t{hash} * jackknife_parts >> 32U;
}

/// Calls `visit(sequence, key)` for each entity, with its key in a lexicon.
template <class Visit>
void for_each_entity(const CorpusData& corpus, Visit visit) {
  EntityScheme scheme(corpus.labels.to_strings());
  if (!scheme.marks_entities()) return;
  scheme.add_label("O");
  std::vector<std::size_t> path;
  for_each_sequence(corpus, [&](const WordedSequence& sequence) {
    path.clear();
    for (auto [token, last] = sequence.tokens; token < last; ++token)
      path.push_back(std::min<std::size_t>(sequence.shard.gold[token], corpus.labels.size()));
    for (const EntitySpan& span : scheme.entities(path)) {
      std::string key;
      for (std::size_t t = span.begin; t < span.end; ++t)
        Lexicon::append_key(sequence.words.word(t), key);
      visit(sequence, key);
    }
  });
}

/// Lexicon entries, each with the one part of the data that must not see it.
using HiddenNames = std::map<std::size_t, std::size_t>;

// A name that only one part has stands for one that is new at tagging time. A lexicon drawn from
// the training entities would lack those, so they are hidden. An independent one knows them as well
// as it will know new names, and is left alone. One that knows nearly all may be either, or a
// mixture, and hiding half teaches the model to use it without depending on it.
HiddenNames hidden_names(const CorpusData& corpus, const Lexicon& lexicon,
                         std::optional<std::string>& warning) {
  constexpr double nearly_all = 0.9;
  HiddenNames hidden;
  std::size_t known = 0;
  std::size_t rare = 0;
  std::map<std::string, unsigned> parts_by_key;
  for_each_entity(corpus, [&](const WordedSequence& sequence, const std::string& key) {
    parts_by_key[key] |= 1U << sequence.part_by_place;
  });
  for (const auto& [key, parts] : parts_by_key) {
    const std::optional<std::size_t> entry = lexicon.find(key);
    known += entry ? 1 : 0;
    if (!std::has_single_bit(parts)) continue;
    ++rare;
    if (entry) hidden[*entry] = std::countr_zero(parts);
  }
  const bool is_drawn = 2 * known > lexicon.size();
  if (hidden.empty() ||
      (!is_drawn && static_cast<double>(hidden.size()) < nearly_all * static_cast<double>(rare)))
    return {};
  warning = fmt::format(
      "the lexicon holds {} of the {} rare entities in the training data, so it may have been "
      "drawn from them; training hid {}, to learn how to find names that it lacks",
      hidden.size(), rare, is_drawn ? "those" : "half of those");
  if (!is_drawn) std::erase_if(hidden, [turn = 0](const auto&) mutable { return ++turn % 2 == 0; });
  return hidden;
}

/// Gives tokens their vectors, as attributes with values whose ids are found once.
class VectorAppender {
 public:
  /// `vectors` may be null.
  VectorAppender(const WordVectors* vectors, CorpusData& corpus)
      : vectors_(vectors), corpus_(corpus) {
    for (std::size_t i = 0; vectors != nullptr && i < vectors->width(); ++i) {
      const std::string name = vectors->attribute(i);
      ids_.push_back(corpus.add_attribute(name, hash_string(name), pairs_with_label, no_rule));
    }
    values_.resize(ids_.size());
  }

  [[nodiscard]] std::size_t width() const { return ids_.size(); }

  void append(std::string_view word) {
    if (vectors_ == nullptr || !vectors_->write(word, values_)) return;
    for (std::size_t i = 0; i < ids_.size(); ++i) corpus_.add_occurrence(ids_[i], values_[i]);
  }

 private:
  const WordVectors* vectors_;
  CorpusData& corpus_;
  std::vector<std::uint32_t> ids_;
  std::vector<double> values_;
};

void reserve_copy(const CorpusData& from, CorpusData& to, std::size_t vector_width) {
  if (from.is_streamed()) return;
  // The corpus holds an id and a value for each, and so do the trainer's batches.
  require_memory(20.0 * static_cast<double>(from.gold.size() * vector_width),
                 "training with word vectors", "use vectors with fewer dimensions");
  to.occurrences.reserve(from.occurrences.size() + (8 + vector_width) * from.gold.size());
  if (vector_width > 0) to.values.reserve(to.occurrences.capacity());
}

/// Copies a corpus into one that has its vocabulary, giving each token its vector, and what
/// `extract(sequence, list)` lists. With `states`, the labels become those.
template <class Extract>
void copy_with_attributes(const CorpusData& from, CorpusData& to, const Resources& resources,
                          const std::optional<LabelStates>& states, Extract extract) {
  VectorAppender vectors(resources.vectors.get(), to);
  reserve_copy(from, to, vectors.width());
  if (from.is_streamed()) to.shard_bytes = from.shard_bytes;
  AttributeList list;
  for_each_sequence(from, [&](const WordedSequence& sequence) {
    if (to.is_full()) {
      if (states) mark_ends(to, *states);
      to.move_to_disk();
    }
    extract(sequence, list);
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
      vectors.append(sequence.words.word(t));
      to.token_starts.push_back(to.occurrences.size());
      to.candidates.set(to.gold.size(), shard.candidates[token]);
      to.allowed.set(to.gold.size(), shard.allowed[token]);
      to.gold.push_back(shard.gold[token]);
    }
    to.sequence_starts.push_back(to.gold.size());
    to.sequence_weights.push_back(sequence.weight);
  });
  if (states) mark_ends(to, *states);
}

CorpusData& take_vocabulary(const CorpusData& from, Corpus& copy) {
  CorpusData& to = copy.data();
  static_cast<Vocabulary&>(to) = static_cast<const Vocabulary&>(from);
  to.label_origins = from.label_origins;
  to.is_prepared = true;
  return to;
}

bool learns(const CorpusData& corpus) {
  return !corpus.is_prepared && corpus.features.rules().builtin_version() > 1 && corpus.columns > 0;
}

}  // namespace

void add_label_counts(const CorpusData& corpus, LabelCounts& counts) {
  if (!learns(corpus)) return;
  std::vector<std::uint32_t> hashes;
  for_each_entity(corpus, [&](const WordedSequence& /*sequence*/, const std::string& key) {
    hashes.push_back(hash_string(key));
  });
  counts.add_entities(hashes);
  for_each_sequence(corpus, [&](const WordedSequence& sequence) {
    const Sequence& words = sequence.words;
    if (sequence.weight == 0 || is_by_characters(words)) return;
    const std::size_t part = part_by_words(words);
    for (std::size_t t = 0; t < words.size(); ++t) {
      const std::uint32_t label = sequence.shard.gold[sequence.tokens.begin + t];
      if (label == CorpusData::unknown_label || words.columns().count(t) == 0) continue;
      counts.add(folded(words.columns().at(t, 0)), corpus.labels[label], part);
    }
  });
}

PreparedCorpus::PreparedCorpus(const Corpus& corpus, bool is_shard) : given_(corpus) {
  const CorpusData& data = corpus.streamable_data();
  if (!learns(data)) return;
  Resources resources = data.features.resources();
  std::shared_ptr<const LabelCounts> counts = std::exchange(resources.label_counts, nullptr);
  if (!counts && !is_shard) {
    const auto own = std::make_shared<LabelCounts>();
    add_label_counts(data, *own);
    counts = own;
  }

  // A warm start's classes stay for the words that the new data lacks.
  std::vector<FeatureTemplate> by_part(jackknife_parts, data.features);
  if (WordTable classes = counts ? counts->classes() : WordTable(); classes.size() > 0) {
    if (resources.classes) classes.add_missing(*resources.classes);
    for (std::size_t part = 0; part < jackknife_parts; ++part) {
      resources.classes = std::make_shared<WordTable>(counts->classes(part));
      by_part[part] = data.features.with_resources(resources);
    }
    resources.classes = std::make_shared<WordTable>(std::move(classes));
  }

  if (counts && !counts->entities().empty()) {
    LabelCounts all;
    all.add_entities(counts->entities());
    if (resources.entities) all.add_entities(*resources.entities);
    resources.entities = std::make_shared<std::vector<std::uint32_t>>(all.entities());
  }

  const Lexicon* lexicon = resources.lexicon.get();
  const HiddenNames hidden =
      lexicon != nullptr ? hidden_names(data, *lexicon, lexicon_warning_) : HiddenNames();
  CorpusData& copy = take_vocabulary(data, copy_.emplace());
  const std::optional<LabelStates> states = add_end_states(copy.labels, resources.hides_ends);
  Sequence marked;
  copy_with_attributes(
      data, copy, resources, states, [&](const WordedSequence& sequence, AttributeList& list) {
        const auto is_hidden = [&](std::size_t entry) {
          const auto found = hidden.find(entry);
          return found != hidden.end() && found->second == sequence.part_by_place;
        };
        const Sequence& words = sequence.words;
        extract_attributes(by_part[part_by_words(words)],
                           lexicon != nullptr ? lexicon->mark(words, marked, is_hidden) : words,
                           list, Stage::learnt);
      });
  resources.hides_ends = states.has_value();
  copy.features = data.features.with_resources(std::move(resources));
}

std::optional<Corpus> with_learnt_attributes(const Corpus& corpus, const FeatureTemplate& trained) {
  const Resources& resources = trained.resources();
  if (!learns(corpus.data()) || (!resources.classes && !resources.lexicon && !resources.vectors))
    return std::nullopt;
  Corpus copy;
  Sequence marked;
  copy_with_attributes(corpus.data(), take_vocabulary(corpus.data(), copy), resources, std::nullopt,
                       [&](const WordedSequence& sequence, AttributeList& list) {
                         const Sequence& words = sequence.words;
                         extract_attributes(
                             trained,
                             resources.lexicon ? resources.lexicon->mark(words, marked) : words,
                             list, Stage::learnt);
                       });
  return copy;
}

}  // namespace suitei::crf
