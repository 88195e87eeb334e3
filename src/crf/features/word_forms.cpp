#include "crf/features/word_forms.h"

#include <utf8proc.h>

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "base/string_table.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

constexpr std::int32_t stray_byte = -1;

constexpr bool within(std::int32_t code, std::int32_t first, std::int32_t last) {
  return code >= first && code <= last;
}

/// Removes the first character and returns its code point, with full-width ASCII made narrow.
std::int32_t take_character(std::string_view& text) {
  std::int32_t code = static_cast<unsigned char>(text.front());
  std::ptrdiff_t size = 1;
  if (code >= 0x80) {
    size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), &code);
    if (within(code, 0xFF01, 0xFF5E)) code -= 0xFF01 - '!';
  }
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? code : stray_byte;
}

char ascii_kind(std::int32_t code) {
  if (within(code, 'a', 'z')) return 'a';
  if (within(code, 'A', 'Z')) return 'A';
  if (within(code, '0', '9')) return '0';
  return within(code, '!', '~') ? static_cast<char>(code) : '_';
}

bool is_kanji(std::int32_t code) {
  return within(code, 0x4E00, 0x9FFF) || within(code, 0x3400, 0x4DBF) ||
         within(code, 0xF900, 0xFAFF) || within(code, 0x20000, 0x3FFFF) ||
         within(code, 0x3005, 0x3007);  // 々〆〇
}

/// `previous` is the kind of the character before, which marks and long vowels take on.
char character_kind(std::int32_t code, char previous) {
  if (code == stray_byte) return 'x';
  if (code < 0x80) return ascii_kind(code);
  if (is_kanji(code)) return 'j';
  if (within(code, 0x3041, 0x3096) || (code == 0x30FC && previous == 'h')) return 'h';
  if (within(code, 0x30A1, 0x30FA) || within(code, 0x30FC, 0x30FF) ||
      within(code, 0xFF66, 0xFF9F)) {
    return 'k';
  }
  if (within(code, 0xAC00, 0xD7A3) || within(code, 0x1100, 0x11FF)) return 'g';
  const std::string_view category = utf8proc_category_string(code);
  if (category == "Lu" || category == "Lt") return 'A';
  if (category == "Ll") return 'a';
  switch (category.front()) {
    case 'L':
      return category == "Lm" && previous != 0 ? previous : 'x';
    case 'M':
      return previous;
    case 'N':
      return '0';
    case 'P':
      return '.';
    case 'Z':
      return '_';
    default:
      return category == "Cf" ? previous : '$';
  }
}

}  // namespace

char* write_folded(std::string_view word, char* out) {
  while (!word.empty()) {
    const char first = word.front();
    // The bytes of U+3000 to U+9FFF, kana and kanji, which have no case and need no decoding.
    if (within(static_cast<unsigned char>(first), 0xE3, 0xE9) || is_continuation(first)) {
      *out++ = first;
      word.remove_prefix(1);
      continue;
    }
    const std::int32_t code = take_character(word);
    if (code == stray_byte) {
      *out++ = first;
    } else if (code < 0x80) {
      *out++ = static_cast<char>(within(code, 'A', 'Z') ? code - 'A' + 'a' : code);
    } else {
      out += utf8proc_encode_char(utf8proc_tolower(code), reinterpret_cast<utf8proc_uint8_t*>(out));
    }
  }
  return out;
}

char* write_shape(std::string_view word, char* out) {
  for (char previous = 0; !word.empty();) {
    const char kind = character_kind(take_character(word), previous);
    *out = kind;
    out += kind != previous ? 1 : 0;
    previous = kind;
  }
  return out;
}

char* write_long_shape(std::string_view word, char* out) {
  int run = 0;
  for (char previous = 0; !word.empty();) {
    const char kind = character_kind(take_character(word), previous);
    run = kind == previous ? run + 1 : 0;
    if (run < 4) *out++ = kind;
    previous = kind;
  }
  return out;
}

std::string folded(std::string_view word) {
  std::string text(word_form_growth * word.size(), '\0');
  text.resize(write_folded(word, text.data()) - text.data());
  return text;
}

std::string shape_of(std::string_view word) {
  std::string text(word.size(), '\0');
  text.resize(write_shape(word, text.data()) - text.data());
  return text;
}

bool may_be_decomposed(std::string_view word) {
  // Sorting marks takes quadratic time, and what is longer than this is no word.
  constexpr std::size_t longest_word = 256;
  if (std::ranges::all_of(word, [](unsigned char byte) { return byte < 0xCC; })) return false;
  bool found = false;
  std::uint32_t latest = 0;
  for (const char byte : word) {
    latest = (latest << 8U | static_cast<unsigned char>(byte)) & 0xFFFFFFU;
    const auto bytes = static_cast<std::int32_t>(latest);
    found |= within(bytes & 0xFF, 0xCC, 0xCD) || within(bytes, 0xE38299, 0xE3829A) ||
             within(bytes, 0xE18480, 0xE187BF);
  }
  return found && word.size() <= longest_word;
}

std::string composed(std::string_view word) {
  utf8proc_uint8_t* bytes = nullptr;
  const std::ptrdiff_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(word.data()), std::ssize(word), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(word) : std::string(bytes, bytes + size);
}

std::string_view composed_word(std::string_view column, std::string& buffer) {
  return may_be_decomposed(column) ? buffer = composed(column) : column;
}

void append_name_key(std::string_view words, std::string& key) {
  std::string buffer;
  const std::string folded_words = folded(normalized(words, buffer));
  for (std::string_view rest = folded_words; !rest.empty();) {
    const Character next = first_character(rest);
    if (next.kind != CharacterKind::space) key += rest.substr(0, next.size);
    rest.remove_prefix(next.size);
  }
}

std::uint32_t entity_hash(std::string_view words) {
  std::string key;
  append_name_key(words, key);
  return hash_string(key);
}

std::string_view first_characters(std::string_view word, int count) {
  std::size_t end = 0;
  for (; end < word.size(); ++end) {
    if (!is_continuation(word[end]) && count-- == 0) break;
  }
  return word.substr(0, end);
}

std::string_view last_characters(std::string_view word, int count) {
  std::size_t begin = word.size();
  while (begin > 0 && count > 0) count -= is_continuation(word[--begin]) ? 0 : 1;
  return word.substr(begin);
}

}  // namespace suitei::crf
