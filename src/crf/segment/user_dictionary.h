#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "crf/segment/growing_trie.h"
#include "suitei/crf/sequence.h"
#include "suitei/warning.h"

namespace suitei::crf {

/// Words that a segmenter must keep whole, and the labels and fields that go with them.
class UserDictionary {
 public:
  /// `labels` are the model's. See with_user_dictionary() for the file.
  UserDictionary(const std::filesystem::path& path, std::string_view encoding,
                 std::vector<std::string> labels,
                 const std::function<void(const Warning&)>& on_warning);

  /// The length of the longest word with which these characters start, or 0.
  [[nodiscard]] std::size_t longest_prefix(std::span<const std::uint32_t> codes) const;
  /// Restricts the last token of `sequence` to the labels that the dictionary gives `word`, if any.
  void allow_labels(std::string_view word, Sequence& sequence) const;
  /// Appends the fields of the word's first MeCab row that has this label, or else of its first.
  /// Returns false if it has no such row.
  bool append_fields(std::string_view word, std::string_view label, std::string& out) const;

 private:
  /// One line of the file. Those of a word form a list, from the last to the first.
  struct Entry {
    std::uint32_t earlier = 0;
    /// Of `label_ids_`, and of `fields_`.
    Range labels, fields;
  };

  /// 0 for a node, or a text, that is no word.
  [[nodiscard]] std::uint32_t last_entry(std::uint32_t node) const {
    return node < last_entries_.size() ? last_entries_[node] : 0;
  }
  [[nodiscard]] std::uint32_t last_entry(std::string_view word) const;

  std::vector<std::string> labels_;
  GrowingTrie trie_;
  std::vector<std::uint32_t> last_entries_;
  std::vector<Entry> entries_ = {{}};
  std::vector<std::uint32_t> label_ids_;
  std::string fields_;
};

}  // namespace suitei::crf
