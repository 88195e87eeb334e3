#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "crf/segment/field_store.h"
#include "crf/segment/growing_trie.h"
#include "crf/text/dictionary_file.h"

namespace suitei::crf {

/// The words of the dictionaries and of the training corpus, with their tags, while a segmenter is
/// being made. The trie is shared with the character n-grams.
class KnownWords {
 public:
  void add_entry(const DictionaryEntry& entry);
  /// `part` is the tenth of the corpus in which the word has this label.
  void add_use(std::span<const std::uint32_t> codes, std::string_view label, std::size_t part);

  /// The ascending ids of what is known of a word: its sources and its coarse tags. None if it is
  /// no word, or only the part `without` of the corpus has it.
  void list_tags(std::uint32_t node, std::optional<std::size_t> without,
                 std::vector<std::uint32_t>& tags) const;
  /// The dictionary's tags for the word, to two fields or to four, as one text.
  [[nodiscard]] std::string dictionary_tags(std::uint32_t node, bool fine) const;
  /// Puts the word's entries in the store, cheapest first, and returns their place or 0.
  std::uint32_t store_entries(std::uint32_t node);

  GrowingTrie trie;
  FieldWriter fields;
  /// The most fields of any entry.
  std::size_t width = 0;

 private:
  /// One entry, or one label in the corpus. Those of a word form a list.
  struct Fact {
    std::uint32_t next = 0;
    std::uint32_t tag = 0;
    /// A bit for each part of the corpus; none for an entry.
    std::uint32_t parts = 0;
    std::uint32_t fine_tag = 0;
    std::optional<std::uint32_t> entry = {};
    float cost = 0;
  };

  [[nodiscard]] std::uint32_t first_fact(std::uint32_t node) const {
    return node < firsts_.size() ? firsts_[node] : 0;
  }
  void add_fact(std::uint32_t node, Fact fact);

  StringTable tags_;
  std::vector<std::uint32_t> firsts_;
  std::vector<Fact> facts_ = {{}};
};

}  // namespace suitei::crf
