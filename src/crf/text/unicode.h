#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "suitei/crf/document.h"

/// Characters as a tokeniser sees them. Saved models depend on these answers.
namespace suitei::crf {

enum class CharacterKind : std::uint8_t {
  space,     ///< White space, and whatever else prints nothing.
  letter,    ///< A letter or digit of a script that puts spaces between words.
  unspaced,  ///< Han, kana, Thai and the like; also hangul, whose particles follow without a space.
  mark,      ///< It belongs to the character before it.
  symbol,    ///< The rest, and a byte that is not UTF-8.
};

struct Character {
  std::int32_t code = 0;
  std::uint8_t size = 1;
  CharacterKind kind = CharacterKind::symbol;
};

[[nodiscard]] constexpr bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

/// As first_character(), for text that does not start with ASCII.
[[nodiscard]] Character first_wide_character(std::string_view text);

/// The code point at the start of `text`, which is not empty.
[[nodiscard]] inline Character first_character(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte >= 0x80) return first_wide_character(text);
  const bool is_letter = (byte | 0x20U) - 'a' < 26 || byte - unsigned{'0'} < 10;
  if (is_letter) return {byte, 1, CharacterKind::letter};
  return {byte, 1, byte <= ' ' || byte == 0x7F ? CharacterKind::space : CharacterKind::symbol};
}

/// Of CharacterKind::space, the separators and controls, but not a zero-width space or the like.
[[nodiscard]] bool is_white_space(Character character);

/// The bytes of what a reader takes for the first character: with its marks, or a whole emoji.
[[nodiscard]] std::size_t first_cluster_size(std::string_view text);

[[nodiscard]] std::size_t count_characters(std::string_view text);

/// `bytes` without the white space at its ends.
[[nodiscard]] Extent trim_spaces(std::string_view text, Extent bytes);

/// `text` in NFKC, with plain apostrophes: `text` itself, or a view of `buffer`.
[[nodiscard]] std::string_view normalized(std::string_view text, std::string& buffer);

/// Whether words would be written with a space between them.
[[nodiscard]] bool needs_space_between(std::string_view left, std::string_view right);

/// Turns ascending byte offsets into code points, in one pass over the text.
class CharacterCounter {
 public:
  /// `before` code points come before the text.
  explicit CharacterCounter(std::string_view text, std::size_t before = 0)
      : text_(text), count_(before) {}

  [[nodiscard]] std::size_t at(std::size_t byte) {
    for (; byte_ < byte; ++byte_) count_ += is_continuation(text_[byte_]) ? 0 : 1;
    return count_;
  }
  [[nodiscard]] Extent of(Extent bytes) { return {at(bytes.begin), at(bytes.end)}; }

 private:
  std::string_view text_;
  std::size_t byte_ = 0;
  std::size_t count_;
};

}  // namespace suitei::crf
