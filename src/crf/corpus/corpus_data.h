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
#include "suitei/crf/feature_template.h"

namespace suitei::io {
class Spool;
}

namespace suitei::crf {

/// Ascending label ids for each token. Tokens past the last one set have none, at no cost.
class LabelSets {
 public:
  [[nodiscard]] bool empty() const { return labels_.empty(); }
  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t token) const {
    if (token + 1 >= starts_.size()) return {};
    return std::span(labels_).subspan(starts_[token], starts_[token + 1] - starts_[token]);
  }

  /// `token` must come after every token already set.
  void set(std::size_t token, std::span<const std::uint32_t> labels) {
    if (labels.empty()) return;
    starts_.resize(token + 1, labels_.size());
    labels_.insert(labels_.end(), labels.begin(), labels.end());
    starts_.push_back(labels_.size());
  }

  void clear() {
    starts_.clear();
    labels_.clear();
  }
  void each_part(auto visit) { visit(starts_, labels_); }

 private:
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> labels_;
};

/// What the ids in a corpus stand for.
struct Vocabulary {
  FeatureTemplate features;
  /// The most columns that any token had.
  std::size_t columns = 0;
  StringTable labels;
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

  void each_part(auto visit) {
    visit(sequence_starts, sequence_weights, token_starts, gold, candidates, allowed, occurrences,
          values);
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
};

/// A streamed corpus has its earlier sequences on disk, in shards, and holds only the last shard.
struct CorpusData : Vocabulary, EncodedTokens {
  /// By label, where it first stood, as a message starts: "train.txt:12: ". It may be short.
  std::vector<std::string> label_origins;
  /// Whether it has the attributes that prepare.h adds.
  bool is_prepared = false;

  /// Past this, the tokens in memory move to disk.
  double shard_bytes = std::numeric_limits<double>::infinity();
  struct {
    std::shared_ptr<io::Spool> spool;
    std::vector<std::uint64_t> places;
    std::size_t sequences = 0;
    std::size_t tokens = 0;
  } disk;

  [[nodiscard]] bool is_full() const {
    return static_cast<double>(12 * gold.size() + 4 * occurrences.size() + 8 * values.size()) >
           shard_bytes;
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

}  // namespace suitei::crf
