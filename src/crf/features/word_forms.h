#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// What the built-in features see in a word. Bytes that are not UTF-8 pass through unchanged.
namespace suitei::crf {

/// The functions that write to `out` need this much room for each byte of the word.
inline constexpr std::size_t word_form_growth = 2;

/// Writes the word in lower case, with full-width ASCII made narrow. Returns the end.
char* write_folded(std::string_view word, char* out);

/// Writes a letter for each run of one kind of character, and returns the end: A upper case, a
/// lower case, 0 digit, h hiragana, k katakana, j kanji, g hangul, x any other letter, _ space, $
/// symbol and . punctuation. ASCII punctuation stands for itself.
char* write_shape(std::string_view word, char* out);
/// The same with up to four letters for a run, so that it shows the length of a short word.
char* write_long_shape(std::string_view word, char* out);

[[nodiscard]] std::string folded(std::string_view word);
[[nodiscard]] std::string shape_of(std::string_view word);

/// Whether the word has a combining accent, kana voicing mark or hangul jamo, as macOS writes them.
[[nodiscard]] bool may_be_decomposed(std::string_view word);

/// The word in Unicode's composed form (NFC).
[[nodiscard]] std::string composed(std::string_view word);

/// A token's word as the built-in features see it: its first column, composed in `buffer` if need
/// be.
[[nodiscard]] std::string_view composed_word(std::string_view column, std::string& buffer);

/// Appends the form in which names are compared: the same for any case, width and spacing.
void append_name_key(std::string_view words, std::string& key);
/// The hash of that form. It is part of the model format.
[[nodiscard]] std::uint32_t entity_hash(std::string_view words);

/// So many code points, or the whole word if it is shorter.
[[nodiscard]] std::string_view first_characters(std::string_view word, int count);
[[nodiscard]] std::string_view last_characters(std::string_view word, int count);

}  // namespace suitei::crf
