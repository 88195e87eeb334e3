#include <algorithm>
#include <cctype>
#include <vector>

#include "crf/text/unicode.h"
#include "io/text/scanning.h"
#include "suitei/crf/segment.h"

namespace suitei::crf {
namespace {

constexpr std::string_view full_stops = "。｡．！？‼⁉।؟.!?";
constexpr std::string_view opening_brackets = "「『（【〈《“｢(";
constexpr std::string_view closing_brackets = "」』）】〉》”｣)";

std::string_view character_at(std::string_view text, std::size_t at) {
  return at < text.size() ? text.substr(at, first_character(text.substr(at)).size) : "";
}

bool is_among(std::string_view characters, std::string_view character) {
  return !character.empty() && !is_continuation(character[0]) &&
         characters.find(character) != std::string_view::npos;
}

/// Whether the stops from `first` up to `end` end a sentence, and not "Dr.", "3.14" or a web
/// address.
bool stops_sentence(std::string_view line, std::size_t first, std::size_t end) {
  const std::string_view next = character_at(line, end);
  if (line.substr(first, end - first) == "．") return !is_among("０１２３４５６７８９", next);
  if (static_cast<unsigned char>(line[first]) >= 0x80 || next.empty()) return true;
  if (line[first] != '.') return next == " " || next.size() > 1;
  const std::size_t word = line.find_last_of(" .", first == 0 ? 0 : first - 1) + 1;
  const auto is = [&](int (*kind)(int), std::size_t at) {
    return at < line.size() && kind(static_cast<unsigned char>(line[at])) != 0;
  };
  const bool is_title = word < first && first - word <= 3 && is(std::isupper, word) &&
                        (first - word == 1 || is(std::islower, word + 1));
  return next == " " && !is_title && !is(std::islower, end + 1);
}

/// The places after which a sentence ends. A stop inside brackets that close does not count.
std::vector<std::size_t> sentence_ends(std::string_view line) {
  std::vector<std::size_t> ends;
  std::vector<std::size_t> ends_before_bracket;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t first = at;
    while (is_among(full_stops, character_at(line, at))) at += character_at(line, at).size();
    if (at > first) {
      if (stops_sentence(line, first, at)) ends.push_back(at);
      continue;
    }
    const std::string_view character = character_at(line, at);
    at += character.size();
    if (is_among(opening_brackets, character)) ends_before_bracket.push_back(ends.size());
    if (!is_among(closing_brackets, character) || ends_before_bracket.empty()) continue;
    // A quotation that ends a sentence of its own may be followed by another, or by a space.
    const bool was_whole = !ends.empty() && ends.back() == first;
    ends.resize(ends_before_bracket.back());
    ends_before_bracket.pop_back();
    const std::string_view next = character_at(line, at);
    if (was_whole && (next == " " || is_among(opening_brackets, next))) ends.push_back(at);
  }
  ends.push_back(line.size());
  return ends;
}

}  // namespace

std::vector<Extent> split_sentences(std::string_view text) {
  std::vector<Extent> sentences;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t start = text.size() - rest.size();
    std::size_t begin = start;
    for (const std::size_t end : sentence_ends(take_until(rest, '\n'))) {
      const Extent sentence = trim_spaces(text, {begin, start + end});
      if (sentence.begin < sentence.end) sentences.push_back(sentence);
      begin = start + end;
    }
  }
  return sentences;
}

}  // namespace suitei::crf
