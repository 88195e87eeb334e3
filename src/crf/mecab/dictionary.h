#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <vector>

#include "crf/mecab/tables.h"

namespace suitei::io {
class Container;
class ContainerWriter;
}  // namespace suitei::io

namespace suitei::crf::mecab {

/// Whether this is a folder with a whole dictionary, compiled or in source.
[[nodiscard]] bool is_dictionary(const std::filesystem::path& path);

/// A MeCab dictionary, which is a CRF over words whose weights are costs (Kudo, Yamamoto and
/// Matsumoto, 2004). It is immutable and cheap to copy, and may serve many threads.
class Dictionary {
 public:
  /// Opens a folder with sys.dic, which is mapped and so shared between processes, or else with the
  /// sources. A user dictionary is compiled or a .csv file.
  [[nodiscard]] static Dictionary open(
      const std::filesystem::path& folder,
      std::span<const std::filesystem::path> user_dictionaries = {});

  /// From the bytes of char.bin, unk.dic and sys.dic.
  Dictionary(Connections connections, io::Blob characters, io::Blob unknown_words, io::Blob words,
             double cost_factor);

  /// In a model file, which has no user dictionaries.
  explicit Dictionary(const io::Container& file);
  void save(io::ContainerWriter& writer) const;

  /// False for one from its sources, whose entries then have no `pos_id`.
  [[nodiscard]] bool is_compiled() const { return is_compiled_; }
  /// A cost is this many times minus the CRF's weight.
  [[nodiscard]] double cost_factor() const { return cost_factor_; }

  [[nodiscard]] const Connections& connections() const { return connections_; }
  [[nodiscard]] const CharacterTable& characters() const { return characters_; }
  /// The system's words, and then each user dictionary's.
  [[nodiscard]] std::span<const WordTable> known_words() const { return known_words_; }
  [[nodiscard]] const WordTable& words() const { return known_words_.front(); }

  [[nodiscard]] const WordTable& unknown_words() const { return unknown_words_; }
  /// Those of an unknown word that starts with a character of this category; never empty.
  [[nodiscard]] std::span<const Entry> unknown_entries(std::size_t category) const {
    if (category >= characters_.categories())
      refuse_damaged(characters_.file().name(), "a category is out of range");
    return unknown_entries_[category];
  }

 private:
  bool is_compiled_ = true;
  double cost_factor_;
  Connections connections_;
  CharacterTable characters_;
  WordTable unknown_words_;
  std::array<std::span<const Entry>, CharacterTable::most_categories> unknown_entries_;
  std::vector<WordTable> known_words_;
};

}  // namespace suitei::crf::mecab
