#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "crf/mecab/dictionary.h"
#include "suitei/crf/segment.h"

namespace suitei::crf {

/// A MeCab dictionary made ready to be trained on a corpus. Its words are in the form of
/// NormalText, each entry has one of the corpus's labels, and each connection id belongs to one
/// label. It has the corpus's own words too, and tries more unknown ones.
struct AdaptedDictionary {
  mecab::Dictionary dictionary;
  /// The corpus's, and then those of the dictionary's tags that the corpus never uses.
  std::vector<std::string> labels;
  std::vector<std::uint16_t> left_labels;
  std::vector<std::uint16_t> right_labels;
};

/// `lists` are further lexicons, whose words it takes in.
[[nodiscard]] AdaptedDictionary adapt_dictionary(const mecab::Dictionary& source,
                                                 const SegmentedText& text,
                                                 std::span<const std::string> lists);

/// The tenth of the corpus that a sentence is in. It goes by place, since a new word recurs within
/// an article.
[[nodiscard]] std::size_t part_of_corpus(std::size_t sentence, std::size_t sentences);

}  // namespace suitei::crf
