#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "crf/analyser/normal_text.h"
#include "crf/mecab/word_lattice.h"

namespace suitei::crf {

/// An adapted dictionary's Entry::source. Its Entry::only_part is 1 plus the tenth of the corpus
/// that alone has the word, or else 0.
enum class WordSource : std::uint16_t {
  dictionary,
  corpus,      ///< A word that the dictionary lacks.
  relabelled,  ///< One that it has, but not with this label.
  list,        ///< From a further lexicon, or from the user.
  guess,       ///< An unknown word of a kind that the dictionary would not try beside known ones.
};

/// The features of the CRF over words, as places in one vector of weights. Saved models depend on
/// this layout.
///
/// A word has a weight of its own, and weights for its source, scripts and length. A connection has
/// weights for its two labels and its two ids, in each pairing. Each boundary between words has
/// weights for the 1- to 3-grams of characters and the scripts around it, of which the nearest are
/// paired with the label of the word that ends there, and of the one that starts.
class LatticeFeatures {
 public:
  /// What is found by a key has a block of weights. A key that the model lacks has the block at 0,
  /// whose weights stay 0.
  enum class Family : std::uint8_t { character, bigram, trigram, scripts, word, connection };
  struct Key {
    Family family;
    std::uint64_t value;
  };

  /// The label of each connection id; that of id 0, the ends of the text, is `labels`.
  LatticeFeatures(std::size_t labels, std::vector<std::uint16_t> left_labels,
                  std::vector<std::uint16_t> right_labels);
  LatticeFeatures(const io::Container& file, std::size_t labels,
                  const mecab::Connections& connections);
  void save(io::ContainerWriter& writer) const;

  /// The number of weights.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Those before this one stay 0.
  [[nodiscard]] std::size_t first_weight() const { return block_size(Family::character); }

  /// Gives the key a block at the end, unless it has one.
  std::uint32_t add(Key key);
  [[nodiscard]] std::uint32_t find(Key key) const { return slots_[probe(hash(key))] & place_mask; }

  /// Calls `visit(position, key)` for the n-grams that start at each padded position.
  static void for_each_gram(const Characters& text, const auto& visit) {
    for (std::size_t at = 0; at < text.size() + 2 * Characters::padding; ++at) {
      std::uint64_t gram = 0;
      for (std::size_t last = 0; last < 3; ++last) {
        gram = gram << Characters::code_bits | text.codes[at + last];
        visit(at, Key{static_cast<Family>(last), gram});
      }
      if (at <= text.size()) visit(at, Key{Family::scripts, text.script_gram(at, 4)});
    }
  }
  /// By padded position, the blocks of those n-grams.
  using Context = std::vector<std::array<std::uint32_t, 4>>;
  void find_context(const Characters& text, Context& context) const;

  /// For each boundary, the score of ending a word of each label there, and then of starting one.
  template <class Weight, class Real>
  void score_boundaries(const Context& context, const Weight* weights,
                        std::vector<Real>& scores) const {
    scores.resize((context.size() - 3) * 2 * labels_);
    for (std::size_t at = 0; at + 3 < context.size(); ++at) {
      const Boundary boundary = boundary_at(context, at);
      Real* const row = &scores[at * 2 * labels_];
      const Weight* const first = weights + boundary.rows[0];
      const Weight* const second = weights + boundary.rows[1];
      const Weight* const third = weights + boundary.rows[2];
      for (std::size_t i = 0; i < 2 * labels_; ++i) row[i] = first[i] + second[i] + third[i];
      Real sum = 0;
      for (const std::uint32_t single : boundary.singles) sum += weights[single];
      for (std::size_t i = 0; i < labels_; ++i) row[i] += sum;
    }
  }
  /// The transpose of that: from the gradient for those scores to that for the weights.
  template <class Real>
  void spread_boundaries(const Context& context, const Real* of_scores, Real* gradient) const {
    for (std::size_t at = 0; at + 3 < context.size(); ++at, of_scores += 2 * labels_) {
      const Boundary boundary = boundary_at(context, at);
      for (const std::uint32_t row : boundary.rows) {
        for (std::size_t i = 0; i < 2 * labels_; ++i) gradient[row + i] += of_scores[i];
      }
      Real sum = 0;
      for (std::size_t i = 0; i < labels_; ++i) sum += of_scores[i];
      for (const std::uint32_t single : boundary.singles) gradient[single] += sum;
    }
  }

  /// What a word's score adds up, besides its own weight.
  struct Word {
    std::uint32_t shape;
    std::uint32_t labelled_shape;
    /// Places among the scores of the boundaries.
    std::uint32_t start;
    std::uint32_t end;

    [[nodiscard]] double score(const auto* weights, const auto* boundaries) const {
      return weights[shape] + weights[labelled_shape] + boundaries[start] + boundaries[end];
    }
  };
  [[nodiscard]] Word word(const NormalText& text, const mecab::Node& place,
                          const mecab::Entry& entry) const {
    const std::uint32_t first = text.character_at[place.begin];
    const std::uint32_t end = text.character_at[place.end];
    const std::uint32_t label = std::min<std::uint32_t>(entry.pos_id, labels_ - 1);
    const bool has_source =
        place.origin == mecab::Origin::known || place.origin == mecab::Origin::added;
    const std::uint32_t kind = has_source ? entry.source % 4 : 3 + static_cast<int>(place.origin);
    const std::uint8_t* const own_scripts = &text.characters.scripts[Characters::padding];
    const std::uint32_t start = kind * scripts + own_scripts[first];
    const std::uint32_t length = std::min(end - first, lengths) - 1;
    return {shapes_ + (start * scripts + own_scripts[end - 1]) * lengths + length,
            labelled_shapes_ + (start * lengths + length) * labels_ + label,
            (2 * first + 1) * labels_ + label, 2 * end * labels_ + label};
  }
  /// The key of the own weight of a node's entry, if it is the dictionary's.
  [[nodiscard]] static Key word_key(const mecab::Dictionary& dictionary, const mecab::Entry& entry,
                                    mecab::Origin origin);

  using Connection = std::array<std::uint32_t, 5>;
  [[nodiscard]] Connection connection(std::uint32_t right_id, std::uint32_t left_id) const;
  [[nodiscard]] static Key connection_key(std::uint32_t right_id, std::uint32_t left_id) {
    return {Family::connection, left_id << 16U | right_id};
  }

 private:
  static constexpr std::uint32_t kinds = 8;
  static constexpr std::uint32_t scripts = Characters::script_count;
  static constexpr std::uint32_t lengths = 8;

  /// A slot of the hash table is 38 bits of a key's hash above the place of its block, or else 0.
  static constexpr unsigned place_bits = 26;
  static constexpr std::uint64_t place_mask = (std::uint64_t{1} << place_bits) - 1;

  [[nodiscard]] static std::uint64_t hash(Key key);
  [[nodiscard]] std::size_t home(std::uint64_t hash) const {
    return hash * slots_.size() >> (64 - place_bits);
  }
  [[nodiscard]] std::size_t probe(std::uint64_t hash) const {
    std::size_t at = home(hash);
    while (slots_[at] != 0 && slots_[at] >> place_bits != hash)
      at = at + 1 == slots_.size() ? 0 : at + 1;
    return at;
  }
  [[nodiscard]] std::size_t block_size(Family family) const;

  struct Boundary {
    /// Each is the first of a weight for each label that ends, and then for each that starts.
    std::array<std::uint32_t, 3> rows;
    std::array<std::uint32_t, 10> singles;
  };
  /// The boundary `at` lies between the padded positions at + 1 and at + 2.
  [[nodiscard]] Boundary boundary_at(const Context& context, std::size_t at) const {
    const auto& [far_left, left, right, far_right] =
        std::array{context[at], context[at + 1], context[at + 2], context[at + 3]};
    const std::uint32_t row = 2 * labels_;
    return {{left[0], right[0] + row, far_left[3]},
            {far_left[0] + 2 * row, left[0] + 2 * row + 1, right[0] + 2 * row + 2,
             far_right[0] + 2 * row + 3, far_left[1], left[1] + 1, right[1] + 2, far_left[2],
             left[2] + 1, far_left[3] + row}};
  }

  std::uint32_t labels_;
  std::vector<std::uint16_t> left_labels_;
  std::vector<std::uint16_t> right_labels_;
  /// Where each table of weights starts.
  std::uint32_t shapes_, labelled_shapes_, label_pairs_, after_ids_, before_ids_;
  std::size_t size_;
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(16);
  std::size_t keys_ = 0;
};

}  // namespace suitei::crf
