#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"
#include "base/string_table.h"
#include "base/team.h"
#include "crf/features/feature_source.h"
#include "suitei/crf/feature_template.h"

namespace suitei::io {
class Spool;
}

namespace suitei::crf {

/// A list for each token. Tokens past the last one set have an empty list, at no cost.
template <class Item>
class TokenLists {
 public:
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] std::size_t bytes() const {
    return sizeof(std::size_t) * starts_.size() + sizeof(Item) * items_.size();
  }
  [[nodiscard]] std::span<const Item> operator[](std::size_t token) const {
    if (token + 1 >= starts_.size()) return {};
    return std::span(items_).subspan(starts_[token], starts_[token + 1] - starts_[token]);
  }

  /// `token` must come after every token already set.
  void set(std::size_t token, std::span<const Item> items) {
    if (items.empty()) return;
    starts_.resize(token + 1, items_.size());
    items_.insert(items_.end(), items.begin(), items.end());
    starts_.push_back(items_.size());
  }

  void clear() {
    starts_.clear();
    items_.clear();
  }
  void each_part(auto visit) { visit(starts_, items_); }

 private:
  std::vector<std::size_t> starts_;
  std::vector<Item> items_;
};

/// Ascending label ids for each token.
using LabelSets = TokenLists<std::uint32_t>;

/// What the ids in a corpus stand for.
struct Vocabulary {
  FeatureTemplate features;
  /// The most columns that any token had.
  std::size_t columns = 0;
  StringTable labels;
  /// The first are the columns of the dense rows, in order.
  StringTable attributes;
  /// By attribute: the pairs_with_ bits, and the template rule that first made it.
  std::vector<std::uint8_t> pairings;
  std::vector<std::uint16_t> rules;

  std::uint32_t add_attribute(std::string_view name, std::uint32_t hash, std::uint8_t pairing,
                              std::uint16_t rule) {
    const std::uint32_t attribute = attributes.intern(name, hash);
    if (attribute == rules.size()) {
      rules.push_back(rule);
      pairings.push_back(0);
    }
    pairings[attribute] |= pairing;
    return attribute;
  }

  std::uint32_t add_attribute(const Vocabulary& from, std::size_t attribute) {
    const std::string_view name = from.attributes[attribute];
    return add_attribute(name, hash_string(name), from.pairings[attribute], from.rules[attribute]);
  }
};

/// Tokens are numbered through all the sequences, and so are their attribute occurrences.
struct EncodedTokens {
  static constexpr std::uint32_t unknown_label = UINT32_MAX;

  std::vector<std::size_t> sequence_starts = {0};
  std::vector<double> sequence_weights;

  AlignedVector<std::size_t> token_starts = {0};
  /// Where it is `unknown_label`, the label is among `candidates`, or any if those are empty.
  AlignedVector<std::uint32_t> gold;
  LabelSets candidates;
  /// Empty where every label is allowed. Includes the gold label or the candidates.
  LabelSets allowed;

  AlignedVector<std::uint32_t> occurrences;
  /// Empty while every value is 1.
  AlignedVector<double> values;
  /// Column d holds the values of attribute d.
  DenseRows dense;

  /// Kept only for prepare.h: each token's word and a NUL, or nothing if it has no column.
  TokenLists<char> words;

  void each_part(auto visit) {
    visit(sequence_starts, sequence_weights, token_starts, gold, candidates, allowed, occurrences,
          values, dense, words);
  }

  void add_occurrence(std::uint32_t attribute, double value) {
    if (value != 1 || !values.empty()) {
      values.resize(occurrences.size(), 1);
      values.push_back(value);
    }
    occurrences.push_back(attribute);
  }

  [[nodiscard]] std::size_t sequences() const { return sequence_weights.size(); }
  [[nodiscard]] Range tokens_of(std::size_t sequence) const {
    return {sequence_starts[sequence], sequence_starts[sequence + 1]};
  }
  [[nodiscard]] Range occurrences_of(std::size_t token) const {
    return {token_starts[token], token_starts[token + 1]};
  }
  /// The gold label, the candidates, or nothing if the label is unknown.
  [[nodiscard]] std::span<const std::uint32_t> labels_of(std::size_t token) const {
    return gold[token] == unknown_label ? candidates[token] : std::span(&gold[token], 1);
  }
  [[nodiscard]] double value(std::size_t occurrence) const {
    return values.empty() ? 1 : values[occurrence];
  }

  /// Calls `visit(attribute, value)` for a token's sparse attributes, and then its dense ones.
  template <class Visit>
  void for_each_attribute(std::size_t token, Visit visit) const {
    for (auto [i, end] = occurrences_of(token); i < end; ++i) visit(occurrences[i], value(i));
    for (std::uint32_t column = 0; const float value : dense[token]) visit(column++, value);
  }
};

/// A streamed corpus has its earlier sequences on disk, in shards, and holds only the last shard.
struct CorpusData : Vocabulary, EncodedTokens {
  /// By label, where it first stood, as a message starts: "train.txt:12: ". It may be short.
  std::vector<std::string> label_origins;
  /// By sequence, those on disk included: a hash that the pieces of one document share, or 0. It
  /// may be short.
  std::vector<std::uint32_t> documents;
  /// Whether it has the attributes that prepare.h adds.
  bool is_prepared = false;
  /// For a shard of a cluster: what all the shards together counted.
  std::shared_ptr<const LabelCounts> shared_counts;

  /// Past this, the tokens in memory move to disk.
  double shard_bytes = std::numeric_limits<double>::infinity();
  struct {
    std::shared_ptr<io::Spool> spool;
    std::vector<std::uint64_t> places;
    std::size_t sequences = 0;
    std::size_t tokens = 0;
  } disk;

  [[nodiscard]] std::uint32_t document_of(std::size_t sequence) const {
    return sequence < documents.size() ? documents[sequence] : 0;
  }
  [[nodiscard]] bool is_full() const {
    const std::size_t sparse = 12 * gold.size() + 4 * occurrences.size() + 8 * values.size();
    return static_cast<double>(sparse + dense.bytes() + words.bytes()) > shard_bytes;
  }
  [[nodiscard]] bool is_streamed() const { return !disk.places.empty(); }
  [[nodiscard]] std::size_t shards() const { return disk.places.size() + 1; }
  /// `room` receives it, if it is on disk.
  [[nodiscard]] const EncodedTokens& shard(std::size_t index, EncodedTokens& room) const;
  void for_each_shard(const std::function<void(const EncodedTokens&)>& visit) const;
  void move_to_disk();
};

/// Adds the sequences of `from` at these positions, and all its labels, to a corpus with the same
/// template.
void append_sequences(CorpusData& to, const CorpusData& from,
                      std::span<const std::size_t> positions);
/// The same for all of them.
void append_sequences(CorpusData& to, const CorpusData& from);

}  // namespace suitei::crf
