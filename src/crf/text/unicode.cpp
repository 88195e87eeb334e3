#include "crf/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace suitei::crf {
namespace {

struct CodeRange {
  std::int32_t first;
  std::int32_t last;
  [[nodiscard]] constexpr bool has(std::int32_t code) const {
    return code >= first && code <= last;
  }
};

constexpr std::int32_t zero_width_joiner = 0x200D;
constexpr std::int32_t curly_apostrophe = 0x2019;
constexpr CodeRange common_kanji{0x4E00, 0x9FFF};
constexpr CodeRange common_hiragana{0x3041, 0x3096};
constexpr CodeRange common_katakana{0x30A1, 0x30FA};
constexpr CodeRange flag_halves{0x1F1E6, 0x1F1FF};

constexpr std::array<CodeRange, 10> unspaced_scripts{{
    {0x0E00, 0x109F},    // Thai, Lao, Tibetan, Myanmar
    {0x1100, 0x115F},    // hangul initials
    {0x1780, 0x17FF},    // Khmer
    {0x1950, 0x1AAF},    // Tai
    {0x2E80, 0xA4CF},    // kana, Han, bopomofo, Yi
    {0xA980, 0xAADF},    // Javanese, Cham, Tai Viet
    {0xAC00, 0xD7A3},    // hangul
    {0xF900, 0xFAFF},    // compatibility Han
    {0xFF66, 0xFFDC},    // half-width kana and hangul
    {0x20000, 0x3FFFF},  // rare Han
}};

/// Code points that attach to the character before them, though Unicode does not call them marks.
constexpr std::array<CodeRange, 6> other_marks{{
    {0x00AD, 0x00AD},    // soft hyphen
    {0x1160, 0x11FF},    // hangul vowels and finals
    {0x200C, 0x200D},    // joiners
    {0xFF9E, 0xFF9F},    // half-width voicing
    {0x1F3FB, 0x1F3FF},  // skin tones
    {0xE0020, 0xE007F},  // tags of flags
}};

bool is_among(const auto& ranges, std::int32_t code) {
  return std::ranges::any_of(ranges, [&](CodeRange range) { return range.has(code); });
}

bool is_common_japanese(std::int32_t code) {
  return common_kanji.has(code) || common_hiragana.has(code) || common_katakana.has(code);
}

CharacterKind kind_of_code(std::int32_t code) {
  if (is_common_japanese(code)) return CharacterKind::unspaced;
  if (is_among(other_marks, code)) return CharacterKind::mark;
  const std::string_view category = utf8proc_category_string(code);
  if (category[0] == 'M') return CharacterKind::mark;
  if (category[0] == 'Z' || category == "Cc" || category == "Cf") return CharacterKind::space;
  if (category == "Nd") return CharacterKind::letter;
  if (category[0] != 'L' && category != "Nl") return CharacterKind::symbol;
  return is_among(unspaced_scripts, code) ? CharacterKind::unspaced : CharacterKind::letter;
}

bool is_normal(std::string_view text) {
  while (!text.empty()) {
    const Character next = first_character(text);
    text.remove_prefix(next.size);
    if (next.size == 1 || is_common_japanese(next.code)) continue;
    if (next.kind == CharacterKind::mark || next.code == curly_apostrophe ||
        utf8proc_get_property(next.code)->decomp_seqindex != UINT16_MAX) {
      return false;
    }
  }
  return true;
}

Character last_character(std::string_view text) {
  std::size_t begin = text.size() - 1;
  while (begin > 0 && text.size() - begin < 4 && is_continuation(text[begin])) --begin;
  const Character found = first_character(text.substr(begin));
  return begin + found.size == text.size() ? found : Character{};
}

/// Han, kana, Thai and full-width forms, punctuation included; but Korean has spaces.
bool takes_no_space(Character character) {
  const std::int32_t code = character.code;
  if (CodeRange{0xAC00, 0xD7A3}.has(code) || CodeRange{0x1100, 0x11FF}.has(code)) return false;
  return is_among(unspaced_scripts, code) || CodeRange{0xFF00, 0xFFEF}.has(code);
}

}  // namespace

Character first_wide_character(std::string_view text) {
  std::int32_t code = 0;
  const std::ptrdiff_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (size <= 0) return {};
  return {code, static_cast<std::uint8_t>(size), kind_of_code(code)};
}

bool is_white_space(Character character) {
  return character.kind == CharacterKind::space &&
         utf8proc_category(character.code) != UTF8PROC_CATEGORY_CF;
}

std::size_t first_cluster_size(std::string_view text) {
  const Character base = first_character(text);
  std::size_t size = base.size;
  for (Character last = base; size < text.size() && (text[size] & 0x80) != 0;) {
    const Character next = first_character(text.substr(size));
    const bool joins_emoji = last.code == zero_width_joiner && next.kind == CharacterKind::symbol;
    const bool ends_flag =
        size == base.size && flag_halves.has(base.code) && flag_halves.has(next.code);
    if (next.kind != CharacterKind::mark && !joins_emoji && !ends_flag) break;
    size += next.size;
    last = next;
  }
  return size;
}

std::size_t count_characters(std::string_view text) {
  return CharacterCounter(text).at(text.size());
}

Extent trim_spaces(std::string_view text, Extent bytes) {
  while (bytes.begin < bytes.end) {
    const Character first = first_character(bytes.of(text));
    if (first.kind != CharacterKind::space) break;
    bytes.begin += first.size;
  }
  while (bytes.begin < bytes.end) {
    const Character last = last_character(bytes.of(text));
    if (last.kind != CharacterKind::space) break;
    bytes.end -= last.size;
  }
  return bytes;
}

std::string_view normalized(std::string_view text, std::string& buffer) {
  // Normalising sorts combining marks in quadratic time, so text too long to be a word is left.
  constexpr std::size_t longest_word = 1024;
  if (text.size() > longest_word || is_normal(text)) return text;
  utf8proc_uint8_t* bytes = nullptr;
  const std::ptrdiff_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_STABLE));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  if (size <= 0) return text;
  buffer.assign(bytes, bytes + size);
  constexpr std::string_view curly = "’";
  for (std::size_t at = 0; (at = buffer.find(curly, at)) != std::string::npos;) {
    buffer.replace(at, curly.size(), "'");
  }
  return buffer;
}

bool needs_space_between(std::string_view left, std::string_view right) {
  return !left.empty() && !right.empty() && !takes_no_space(last_character(left)) &&
         !takes_no_space(first_character(right));
}

}  // namespace suitei::crf
