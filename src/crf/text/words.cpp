#include "crf/text/words.h"

#include <algorithm>

#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

/// Whether the tokens around these are single characters, in a script that needs no spaces.
bool is_spelled_out(const Sequence& sequence, Range tokens) {
  constexpr std::size_t around = 100;
  const std::size_t end = std::min(tokens.end + around, sequence.size());
  bool has_unspaced = false;
  for (std::size_t t = std::max(tokens.begin, around) - around; t < end; ++t) {
    const std::string_view word = sequence.word(t);
    if (word.empty()) continue;
    if (first_cluster_size(word) < word.size()) return false;
    has_unspaced |= first_character(word).kind == CharacterKind::unspaced;
  }
  return has_unspaced;
}

}  // namespace

std::string join_words(const Sequence& sequence, Range tokens, std::vector<Extent>* extents,
                       const std::vector<bool>& glued) {
  const bool has_spaces = tokens.size() > 1 && !is_spelled_out(sequence, tokens);
  std::string text;
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    const std::string_view word = sequence.word(t);
    const bool is_glued = t > 0 && t <= glued.size() && glued[t - 1];
    if (has_spaces && !is_glued && needs_space_between(text, word)) text += ' ';
    if (extents != nullptr) extents->push_back({text.size(), text.size() + word.size()});
    text += word;
  }
  return text;
}

Excerpt::Excerpt(const Sequence& sequence, Range tokens) {
  constexpr std::size_t side_bytes = 40;
  for (std::size_t bytes = 0; tokens.begin > 0 && bytes < side_bytes;)
    bytes += 1 + sequence.word(--tokens.begin).size();
  for (std::size_t bytes = 0; tokens.end < sequence.size() && bytes < side_bytes;)
    bytes += 1 + sequence.word(tokens.end++).size();
  first_token_ = tokens.begin;
  if (!sequence.has_text()) {
    text_ = join_words(sequence, tokens, &extents_);
    return;
  }
  text_ = sequence.words(tokens.begin, tokens.end);
  first_byte_ = sequence.extent(tokens.begin).begin;
  for (std::size_t t = tokens.begin; t < tokens.end; ++t)
    extents_.push_back(of_bytes(sequence.extent(t)));
}

Extent Excerpt::of_bytes(Extent bytes) const {
  const auto here = [&](std::size_t byte) {
    return std::clamp(byte, first_byte_, first_byte_ + text_.size()) - first_byte_;
  };
  return {here(bytes.begin), here(bytes.end)};
}

}  // namespace suitei::crf
