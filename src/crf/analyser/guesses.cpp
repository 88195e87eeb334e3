#include "crf/analyser/guesses.h"

#include <algorithm>

#include "io/text/scanning.h"

namespace suitei::crf {

void guess_words(const mecab::Dictionary& dictionary, const NormalText& text,
                 std::vector<mecab::AddedWord>& words) {
  using enum Characters::Script;
  const std::span<const std::uint32_t> codes = text.characters.own_codes();
  const std::uint8_t* const scripts = &text.characters.scripts[Characters::padding];
  const auto continues = [&](std::size_t script, std::size_t at) {
    if (at == codes.size() || text.places[at - 1].end != text.places[at].begin) return false;
    const bool is_separator = codes[at] == '.' || codes[at] == ',' || codes[at] == '/';
    return scripts[at] == script || (script == unspaced && codes[at] == U'ー') ||
           (script == digit && is_separator && scripts[at + 1] == digit);
  };
  const auto guess = [&](std::size_t begin, std::size_t end) {
    words.push_back({.begin = begin, .end = end, .origin = mecab::Origin::guessed});
  };
  thread_local std::vector<mecab::WordTable::Match> matches;
  words.clear();
  for (Range run; run.end < codes.size();) {
    run.begin = run.end++;
    const std::size_t script = scripts[run.begin];
    if (script != digit && script != unspaced && script != katakana) continue;
    while (continues(script, run.end)) ++run.end;
    const Extent whole = text.place_of(run);
    constexpr std::size_t shortest_part = 2;
    constexpr std::size_t longest_run = 24;
    if (run.size() <= shortest_part || run.size() > longest_run) continue;
    if (script != katakana) {
      guess(whole.begin, whole.end);
    } else if (run.size() > 2 * shortest_part) {
      matches.clear();
      dictionary.words().find_words(text.text, text.places[run.begin + shortest_part].begin,
                                    text.places[run.end - shortest_part].begin, matches);
      for (const mecab::WordTable::Match& match : matches) {
        if (match.end == whole.end) guess(whole.begin, match.begin);
      }
    }
  }
}

bool cuts_run(const NormalText& text, const mecab::Node& place) {
  if (place.origin != mecab::Origin::known || place.end == text.text.size()) return false;
  const auto is_latin = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); };
  const char last = text.text[place.end - 1];
  const char next = text.text[place.end];
  return (is_digit(last) && is_digit(next)) || (is_latin(last) && is_latin(next));
}

void merge_words(std::vector<mecab::AddedWord>& words, std::span<const mecab::AddedWord> more) {
  words.insert(words.end(), more.begin(), more.end());
  std::ranges::stable_sort(words, {}, &mecab::AddedWord::begin);
}

}  // namespace suitei::crf
