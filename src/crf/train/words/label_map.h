#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/analyser/entry_fields.h"

namespace suitei::crf {

/// Which of a corpus's labels each of a dictionary's entries may have.
///
/// Where the corpus uses the dictionary's tags, an entry has the label of that name, and a tag that
/// the corpus never uses becomes a label too: an encyclopaedia has no interjections, but other text
/// does. Otherwise an entry has the labels that its kind often has in the corpus.
class LabelMap {
 public:
  LabelMap(std::vector<std::string> corpus_labels, const FieldLayout& layout);

  /// Notes that a word of the corpus with this label is best read as the entry with these fields.
  /// All such calls come before any of labels_of().
  void count(std::string_view fields, std::uint32_t label);

  /// Never empty.
  [[nodiscard]] std::span<const std::uint32_t> labels_of(std::string_view fields);

  [[nodiscard]] bool shares_names() const { return 2 * agreeing_ > counted_; }
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }

 private:
  /// How many of the first fields make a kind of entry, from the finest kind to the coarsest.
  [[nodiscard]] std::vector<std::size_t> depths() const;
  [[nodiscard]] std::vector<std::uint32_t> choose(std::string_view grammar);
  [[nodiscard]] std::uint32_t own_label(std::string_view grammar);

  std::vector<std::string> labels_;
  FieldLayout layout_;
  LabelMatcher matcher_;
  /// The most parts that a label of the corpus has, and what stands between them.
  std::size_t parts_ = 1;
  char separator_ = '-';

  std::size_t counted_ = 0;
  std::size_t agreeing_ = 0;
  /// By kind of entry, and then by label.
  std::map<std::string, std::map<std::uint32_t, std::size_t>, std::less<>> counts_;
  StringTable grammars_;
  std::vector<std::vector<std::uint32_t>> chosen_;
};

}  // namespace suitei::crf
