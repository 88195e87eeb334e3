#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "crf/analyser/characters.h"

/// The boundary CRF, compiled. Each character is the beginning, middle or end of a word, or a
/// single.
///
/// Its features are the 1- to 3-grams of characters and of scripts within two of it, and the known
/// words that it lies in. All the n-grams that start at one position touch the same five
/// characters, so their weights are added up ahead of time into one row, at the longest. One walk
/// of a trie from each position finds that row and the words.
namespace suitei::crf::boundary {

enum Place : std::uint8_t { begins, middle, ends, single };
inline constexpr std::size_t places = 4;
inline constexpr std::size_t longest_gram = 3;

/// Scores for the characters from two before a position to two after it.
inline constexpr std::size_t row_size = 5 * places;
/// Scores for a word's first character, for each middle one, and for its last.
inline constexpr std::size_t word_row_size = 3 * places;

/// A node of the trie, in an open-addressed table. Its number is its slot plus 1; the root is 0.
struct Node {
  static constexpr unsigned parent_bits = 26;
  static constexpr unsigned key_bits = parent_bits + Characters::code_bits;
  static constexpr unsigned kind_bits = 64 - key_bits;
  static constexpr unsigned row_bits = 24;

  [[nodiscard]] static std::uint64_t key_of(std::uint64_t parent, std::uint32_t code) {
    return parent << Characters::code_bits | code;
  }
  [[nodiscard]] static std::size_t home(std::uint64_t key, std::size_t slots) {
    return (key * 0x9E3779B97F4A7C15U >> 32U) * slots >> 32U;
  }
  /// A node has this bit if it may have that child, which spares most failing look-ups.
  [[nodiscard]] static std::uint64_t child_bit(std::uint32_t code) {
    return std::uint64_t{1} << (row_bits + code % 8);
  }

  /// 0 for a free slot.
  [[nodiscard]] std::uint64_t key() const {
    return key_and_kind & ((std::uint64_t{1} << key_bits) - 1);
  }
  /// Words of one length and with the same tags are of one kind; 0 is no word.
  [[nodiscard]] std::size_t kind() const { return key_and_kind >> key_bits; }
  [[nodiscard]] std::size_t row() const { return payload & ((1U << row_bits) - 1); }
  /// Where the word's entries are in the FieldStore, or 0.
  [[nodiscard]] std::size_t entries() const { return payload >> 32U; }

  std::uint64_t key_and_kind = 0;
  std::uint64_t payload = 0;
};

}  // namespace suitei::crf::boundary
