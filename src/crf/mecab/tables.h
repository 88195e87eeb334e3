#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/double_array.h"
#include "io/bytes/blob.h"

/// Views of the files of a compiled MeCab dictionary. Opening one reads only its header, so that
/// one sentence does not wait for the whole file; an index is checked where it is used.
namespace suitei::crf::mecab {

/// One reading of a word. The ids say how it connects to its neighbours.
struct Entry {
  std::uint16_t left_id = 0;
  std::uint16_t right_id = 0;
  /// In a dictionary that was adapted to a corpus, this is the label.
  std::uint16_t pos_id = 0;
  std::int16_t cost = 0;
  std::uint32_t fields_at = 0;
  /// MeCab leaves these two at 0; analyser/lattice_features.h gives them their meaning.
  std::uint16_t source = 0;
  std::uint16_t only_part = 0;
};

/// The start of sys.dic, unk.dic or a user dictionary. The trie, the entries and the fields follow.
struct WordFileHeader {
  std::uint32_t magic = 0;
  std::uint32_t version = 102;
  std::uint32_t kind = 0;
  std::uint32_t entries = 0;
  std::uint32_t right_ids = 0;
  std::uint32_t left_ids = 0;
  std::uint32_t trie_bytes = 0;
  std::uint32_t entry_bytes = 0;
  std::uint32_t field_bytes = 0;
  std::uint32_t unused = 0;
  char charset[32] = "UTF-8";
};

/// matrix.bin: the cost of each pair of a word's right id and the next word's left id.
class Connections {
 public:
  explicit Connections(io::Blob file);

  [[nodiscard]] std::size_t right_ids() const { return right_ids_; }
  [[nodiscard]] std::size_t left_ids() const { return left_ids_; }
  /// The costs of coming to a word with this left id, by the right id of the word before.
  [[nodiscard]] const std::int16_t* costs_into(std::size_t left_id) const {
    return costs_ + left_id * right_ids_;
  }
  [[nodiscard]] const io::Blob& file() const { return file_; }

 private:
  io::Blob file_;
  std::size_t right_ids_ = 0;
  std::size_t left_ids_ = 0;
  const std::int16_t* costs_ = nullptr;
};

/// sys.dic, unk.dic or a user dictionary: from a word to its entries.
class WordTable {
 public:
  WordTable(io::Blob file, const Connections& connections);

  /// A word at the bytes from `begin` to `end` of a text.
  struct Match {
    std::uint32_t begin;
    std::uint32_t end;
    /// While the search goes on, the trie's node; in the result, what entries_of() takes.
    std::uint32_t key;
  };

  /// Appends the words that start at a character from byte `first` up to `last`, shortest first.
  void find_words(std::string_view text, std::size_t first, std::size_t last,
                  std::vector<Match>& matches) const;

  /// A key is the index of the word's first entry times 256, plus how many it has.
  [[nodiscard]] std::span<const Entry> entries_of(std::uint32_t key) const {
    const std::size_t first = key >> 8U;
    const std::size_t count = key & 0xFFU;
    if (count == 0 || first + count > entries_.size()) refuse_entry();
    const std::span<const Entry> entries = entries_.subspan(first, count);
    for (const Entry& entry : entries) {
      if (entry.left_id >= left_ids_ || entry.right_id >= right_ids_) refuse_entry();
    }
    return entries;
  }

  /// Those of exactly this word; none if the table lacks it.
  [[nodiscard]] std::span<const Entry> entries_of(std::string_view word) const;

  /// Calls `visit(word, entries)` for each word, in no useful order.
  void for_each_word(
      const std::function<void(std::string_view, std::span<const Entry>)>& visit) const;
  /// Their ids are not checked.
  [[nodiscard]] std::span<const Entry> all_entries() const { return entries_; }

  /// The entry's comma-separated fields, such as its part of speech, which end with a NUL.
  [[nodiscard]] const char* fields(const Entry& entry) const {
    return &fields_[std::min<std::size_t>(entry.fields_at, fields_.size() - 1)];
  }

  [[nodiscard]] const io::Blob& file() const { return file_; }

 private:
  [[noreturn]] void refuse_entry() const;

  io::Blob file_;
  std::size_t right_ids_;
  std::size_t left_ids_;
  std::span<const TrieUnit> trie_;
  std::span<const Entry> entries_;
  std::string_view fields_;
};

/// What char.def says of a character, which decides the unknown words that may start with it.
struct CharacterClass {
  /// A bit for each category that it is in, and the index of the first that was named.
  std::uint32_t categories : 18;
  std::uint32_t category : 8;
  /// Unknown words are made of 1 to `length` such characters, and if `group` of their whole run.
  std::uint32_t length : 4;
  std::uint32_t group : 1;
  /// Whether they are made even where a known word starts.
  std::uint32_t invoke : 1;

  [[nodiscard]] bool is_like(CharacterClass other) const {
    return (categories & other.categories) != 0;
  }
};

/// char.bin: the names of the categories, and the class of each code point below U+FFFF.
class CharacterTable {
 public:
  static constexpr std::size_t name_bytes = 32;
  static constexpr std::size_t code_points = 0xFFFF;
  static constexpr std::size_t most_categories = 18;

  explicit CharacterTable(io::Blob file);

  [[nodiscard]] std::size_t categories() const { return names_.size() / name_bytes; }
  [[nodiscard]] std::string_view name(std::size_t category) const;
  [[nodiscard]] std::span<const CharacterClass> classes() const { return {classes_, code_points}; }
  [[nodiscard]] const io::Blob& file() const { return file_; }

  struct Character {
    CharacterClass kind;
    std::size_t bytes;
  };

  /// The first character of a text that is not empty. As in MeCab, one past the table, such as an
  /// emoji, or a stray byte has the class of U+0000.
  [[nodiscard]] Character first_of(std::string_view text) const {
    const auto byte = [&](std::size_t at) -> unsigned {
      return static_cast<unsigned char>(text[at]);
    };
    if (byte(0) < 0x80) return {classes_[byte(0)], 1};
    if (byte(0) >> 4U == 0xE && text.size() >= 3) {
      const unsigned code = (byte(0) & 0xFU) << 12U | (byte(1) & 0x3FU) << 6U | (byte(2) & 0x3FU);
      return {classes_[code < code_points ? code : 0], 3};
    }
    if (byte(0) >> 5U == 6 && text.size() >= 2) {
      return {classes_[(byte(0) & 0x1FU) << 6U | (byte(1) & 0x3FU)], 2};
    }
    return {classes_[0], byte(0) >> 3U == 0x1E && text.size() >= 4 ? 4U : 1U};
  }

 private:
  io::Blob file_;
  std::string_view names_;
  const CharacterClass* classes_ = nullptr;
};

[[noreturn]] void refuse_damaged(std::string_view file, std::string_view fault);

}  // namespace suitei::crf::mecab
