#include "base/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "suitei/error.h"

namespace suitei {
namespace {

/// The size of the first character, or a negative number if the bytes are not UTF-8.
std::ptrdiff_t first_character(std::string_view text, utf8proc_int32_t& code_point) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                          &code_point);
}

bool is_ascii_16(const char* bytes) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), bytes, sizeof words);
  return ((words[0] | words[1]) & 0x8080808080808080U) == 0;
}

}  // namespace

std::size_t valid_utf8_prefix(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size()) {
    while (at + 16 <= text.size() && is_ascii_16(&text[at])) at += 16;
    while (at < text.size() && static_cast<unsigned char>(text[at]) < 0x80) ++at;
    if (at == text.size()) break;
    utf8proc_int32_t code_point = 0;
    const std::ptrdiff_t size = first_character(text.substr(at), code_point);
    if (size < 0) break;
    at += size;
  }
  return at;
}

std::string printable(std::string_view text, std::size_t max_characters) {
  std::string result;
  for (std::size_t count = 0; !text.empty() && count < max_characters; ++count) {
    utf8proc_int32_t code_point = 0;
    const std::ptrdiff_t size = first_character(text, code_point);
    if (size > 0 && (code_point == '\t' || utf8proc_category(code_point) != UTF8PROC_CATEGORY_CC)) {
      result += text.substr(0, size);
      text.remove_prefix(size);
    } else {
      result += fmt::format("\\x{:02X}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    }
  }
  return text.empty() ? result : result + "...";
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const std::ptrdiff_t size = first_character(text, code_point);
    width += size > 0 ? utf8proc_charwidth(code_point) : 1;
    text.remove_prefix(std::max<std::ptrdiff_t>(size, 1));
  }
  return width;
}

std::string ascii_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

}  // namespace suitei
