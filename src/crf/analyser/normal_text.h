#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "crf/analyser/characters.h"

namespace suitei::crf {

/// A text in which each character is written as its code in Characters, so that an adapted
/// dictionary finds its words in any width. One ASCII space stands for each gap.
struct NormalText {
  void assign(std::string_view original);

  /// Joins words as they would be written, with a space only between ASCII letters or digits.
  /// Returns the place of each in `text`, which is empty for one of white space.
  std::vector<Extent> assign_words(std::span<const std::string_view> words);

  [[nodiscard]] Extent place_of(Range range) const {
    return {places[range.begin].begin, places[range.end - 1].end};
  }
  /// Where a word of `text` lies in the original.
  [[nodiscard]] Extent original(Extent word) const {
    return {characters.bytes[character_at[word.begin]].begin,
            characters.bytes[character_at[word.end] - 1].end};
  }

  Characters characters;
  std::string text;
  /// Each character's bytes in `text`.
  std::vector<Extent> places;
  /// For each byte of `text` and for its end: how many characters start before it.
  std::vector<std::uint32_t> character_at;

 private:
  void encode(bool keeps_every_gap);
};

}  // namespace suitei::crf
