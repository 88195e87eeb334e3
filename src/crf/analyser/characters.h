#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "suitei/crf/document.h"

namespace suitei::crf {

/// Text as an analyser sees it; saved models depend on this. A character takes its marks with it,
/// and has the code of its NFKC form, so that width makes no difference. ASCII white space is no
/// character: it only parts words.
struct Characters {
  enum Script : std::uint8_t {
    outside,
    digit,
    upper,
    lower,
    hiragana,
    katakana,
    han,
    unspaced,
    letter,
    symbol
  };

  /// So many stand before and after the text, with the code 1 and the script 0.
  static constexpr std::size_t padding = 2;
  static constexpr std::size_t script_count = 10;
  static constexpr unsigned code_bits = 21;

  void assign(std::string_view text);

  [[nodiscard]] std::size_t size() const { return bytes.size(); }
  [[nodiscard]] std::span<const std::uint32_t> own_codes() const {
    return std::span(codes).subspan(padding, size());
  }
  /// The scripts of `length` characters from a padded position, as digits of one number.
  [[nodiscard]] std::size_t script_gram(std::size_t start, std::size_t length) const {
    std::size_t gram = 0;
    for (std::size_t i = 0; i < length; ++i) gram = gram * script_count + scripts[start + i];
    return gram;
  }

  [[nodiscard]] bool is_hiragana(Range characters) const;

  /// A phrase without kanji, such as the reading of a name, has nouns in hiragana where a sentence
  /// has particles and endings. This gives its hiragana another script, so that what is learnt
  /// from the one kind of text does not spill into the other.
  void mark_spelt_out();

  /// Both are padded, and then end in two zeros.
  std::vector<std::uint32_t> codes;
  std::vector<std::uint8_t> scripts;
  /// Not padded.
  std::vector<Extent> bytes;
};

/// Whether a word usually ends between characters of these scripts; none if they do not tell.
[[nodiscard]] std::optional<bool> scripts_part_words(std::size_t first, std::size_t second);

/// A word as the tagger's column: in NFKC, unless that would leave only a space.
[[nodiscard]] std::string_view word_column(std::string_view word, std::string& buffer);

}  // namespace suitei::crf
