#include "crf/analyser/normal_text.h"

#include <algorithm>
#include <cctype>

namespace suitei::crf {

void NormalText::assign(std::string_view original) {
  characters.assign(original);
  encode(/*keeps_every_gap=*/true);
}

std::vector<Extent> NormalText::assign_words(std::span<const std::string_view> words) {
  // A space keeps a word's first mark from joining the word before.
  std::string joined;
  for (const std::string_view word : words) joined.append(word) += ' ';
  characters.assign(joined);
  encode(/*keeps_every_gap=*/false);
  std::vector<Extent> found;
  Range range;
  for (std::size_t end = 0; const std::string_view word : words) {
    end += word.size() + 1;
    range.begin = range.end;
    while (range.end < characters.size() && characters.bytes[range.end].begin < end) ++range.end;
    found.push_back(range.size() == 0 ? Extent{} : place_of(range));
  }
  return found;
}

// A code may lie past the end of Unicode, so it is written by UTF-8's rule and not by a library.
void NormalText::encode(bool keeps_every_gap) {
  characters.mark_spelt_out();
  const std::span<const std::uint32_t> codes = characters.own_codes();
  const auto is_alphanumeric = [&](std::size_t i) {
    return codes[i] < 0x80 && std::isalnum(static_cast<int>(codes[i])) != 0;
  };
  text.resize(5 * codes.size());
  character_at.resize(text.size() + 1);
  places.resize(codes.size());
  std::size_t size = 0;
  const auto put = [&](std::uint32_t byte, std::size_t started) {
    text[size] = static_cast<char>(byte);
    character_at[++size] = started;
  };
  character_at[0] = 0;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (i > 0 && characters.bytes[i - 1].end != characters.bytes[i].begin &&
        (keeps_every_gap || (is_alphanumeric(i - 1) && is_alphanumeric(i)))) {
      put(' ', i);
    }
    places[i].begin = size;
    const std::uint32_t code = codes[i];
    const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    put(more == 0 ? code : (0xFF80U >> more | code >> 6 * more), i + 1);
    for (unsigned left = more; left-- > 0;) put(0x80U | (code >> 6 * left & 0x3FU), i + 1);
    places[i].end = size;
  }
  text.resize(size);
}

}  // namespace suitei::crf
