#include "crf/analyser/characters.h"

#include <algorithm>

#include "base/string_table.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

using Script = Characters::Script;
using enum Characters::Script;

constexpr bool within(std::uint32_t code, std::uint32_t first, std::uint32_t last) {
  return code - first <= last - first;
}

/// `outside` for all but the commonest characters, which NFKC leaves alone.
Script common_script(std::uint32_t code) {
  if (within(code, 0x3041, 0x3096)) return hiragana;
  if (within(code, 0x4E00, 0x9FFF) || code == 0x3005) return han;
  if (within(code, 0x30A1, 0x30FA) || code == 0x30FC) return katakana;
  if (within(code, '0', '9')) return digit;
  if (within(code, 'A', 'Z')) return upper;
  if (within(code, 'a', 'z')) return lower;
  return code < 0x80 || within(code, 0x3000, 0x301F) || code == 0x30FB ? symbol : outside;
}

struct Coded {
  std::uint32_t code;
  Script script;
};

/// What does not compose into one code point gets a hash, past the end of Unicode.
Coded code_cluster(std::string_view cluster) {
  std::string buffer;
  const std::string_view text = word_column(cluster, buffer);
  const Character first = first_character(text);
  const auto code = static_cast<std::uint32_t>(first.code);
  Script script = common_script(code);
  if (script == outside) {
    script = first.kind == CharacterKind::unspaced ? unspaced
             : first.kind == CharacterKind::letter ? letter
                                                   : symbol;
  }
  constexpr std::uint32_t unicode_end = 0x110000;
  const bool is_single = first.size == text.size() && code > ' ';
  return {is_single
              ? code
              : unicode_end + hash_string(text) % ((1U << Characters::code_bits) - unicode_end),
          script};
}

/// The size and code of a leading ASCII or three-byte character, with full-width ASCII made narrow.
std::pair<std::size_t, std::uint32_t> decode_quickly(std::string_view text) {
  const auto byte = [&](std::size_t at) -> std::uint32_t {
    return static_cast<unsigned char>(text[at]);
  };
  if (byte(0) < 0x80) return {1, byte(0)};
  if (text.size() < 3 || byte(0) >> 4U != 0xE || !is_continuation(text[1]) ||
      !is_continuation(text[2]))
    return {1, UINT32_MAX};
  const std::uint32_t code = (byte(0) & 0xFU) << 12U | (byte(1) & 0x3FU) << 6U | (byte(2) & 0x3FU);
  if (code < 0x800) return {1, UINT32_MAX};
  return {3, within(code, 0xFF01, 0xFF5E) ? code - 0xFF01 + '!' : code};
}

}  // namespace

void Characters::assign(std::string_view text) {
  codes.assign(padding, 1);
  scripts.assign(padding, outside);
  bytes.clear();
  for (std::size_t at = 0; at < text.size();) {
    auto [size, code] = decode_quickly(text.substr(at));
    if (code <= ' ') {
      ++at;
      continue;
    }
    Coded coded{code, common_script(code)};
    if (coded.script == outside) {
      if (!bytes.empty() && bytes.back().end == at &&
          first_character(text.substr(at)).kind == CharacterKind::mark) {
        at = bytes.back().begin;
        bytes.pop_back();
        codes.pop_back();
        scripts.pop_back();
      }
      size = first_cluster_size(text.substr(at));
      coded = code_cluster(text.substr(at, size));
    }
    codes.push_back(coded.code);
    scripts.push_back(coded.script);
    bytes.push_back({at, at + size});
    at += size;
  }
  codes.insert(codes.end(), {1, 1, 0, 0});
  scripts.resize(codes.size(), outside);
}

bool Characters::is_hiragana(Range characters) const {
  return std::ranges::all_of(own_codes().subspan(characters.begin, characters.size()),
                             [](std::uint32_t code) { return common_script(code) == hiragana; });
}

void Characters::mark_spelt_out() {
  const auto is_stop = [](std::uint32_t code) {
    return code == U'。' || code == '!' || code == '?';
  };
  if (std::ranges::count(scripts, han) == 0 && std::ranges::none_of(codes, is_stop))
    std::ranges::replace(scripts, hiragana, unspaced);
}

std::optional<bool> scripts_part_words(std::size_t first, std::size_t second) {
  const auto family = [](std::size_t script) -> std::size_t {
    return script == upper || script == lower ? std::size_t{letter} : script;
  };
  const auto is_run = [&](std::size_t script) {
    return family(script) == letter || script == digit || script == katakana;
  };
  if (first == outside || second == outside || (!is_run(first) && !is_run(second)))
    return std::nullopt;
  return family(first) != family(second);
}

std::string_view word_column(std::string_view word, std::string& buffer) {
  const std::string_view text = normalized(word, buffer);
  return text == " " ? word : text;
}

}  // namespace suitei::crf
