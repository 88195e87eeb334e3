#include "crf/text/pieces.h"

#include <algorithm>
#include <array>

#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

enum class Break { none, character, word, line, sentence, paragraph };

bool ends_sentence(std::string_view text) {
  constexpr std::array<std::string_view, 9> ends{".", "!", "?", "。", "！", "？", "．", "।", "؟"};
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

/// Whether `text` ends in a full stop after a short word, as "Dr." and "J." do.
bool may_end_abbreviation(std::string_view text) {
  constexpr std::size_t longest = 4;
  const std::string_view tail = text.substr(text.size() - std::min(text.size(), longest + 1));
  return text.ends_with('.') && tail.find_first_of(" \n") != std::string_view::npos;
}

/// The kind of boundary between `before` and `after`. A later enumerator is a better place to cut.
Break break_between(std::string_view before, std::string_view after) {
  const CharacterKind next = first_character(after).kind;
  if (next == CharacterKind::space) return Break::character;
  const std::string_view words = trim_spaces(before, {0, before.size()}).of(before);
  const std::string_view gap(words.data() + words.size(), before.data() + before.size());
  const auto lines = std::ranges::count(gap, '\n');
  if (lines > 1) return Break::paragraph;
  const bool is_gap = !gap.empty() || next == CharacterKind::unspaced;
  if (is_gap && ends_sentence(words) && (lines > 0 || !may_end_abbreviation(words))) {
    return Break::sentence;
  }
  if (lines > 0) return Break::line;
  return gap.empty() ? Break::character : Break::word;
}

}  // namespace

std::size_t first_piece_size(std::string_view text) {
  if (text.size() <= piece_bytes) return text.size();
  // Take the last of the best boundaries in the second half, so that no piece is very short.
  constexpr std::size_t least = piece_bytes / 2;
  constexpr std::size_t context = 64;
  std::size_t cut = piece_bytes;
  while (cut > piece_bytes - 3 && is_continuation(text[cut])) --cut;
  const std::string_view window = text.substr(0, cut);
  std::size_t at = least - context;
  Break best = Break::none;
  while (at < window.size()) {
    const Break here = at < least
                           ? Break::none
                           : break_between(text.substr(at - context, context), text.substr(at));
    if (here != Break::none && here >= best) {
      best = here;
      cut = at;
    }
    at += first_cluster_size(window.substr(at));
  }
  return cut;
}

std::vector<Extent> token_extents(std::string_view text, const Tokenizer& tokenizer) {
  Sequence sequence;
  sequence.set_text(text);
  tokenizer.split(sequence);
  std::vector<Extent> extents(sequence.size());
  for (std::size_t t = 0; t < extents.size(); ++t) extents[t] = sequence.extent(t);
  return extents;
}

std::size_t first_piece_size(std::string_view text, const Tokenizer& tokenizer) {
  const std::size_t size = first_piece_size(text);
  if (size == text.size() || !tokenizer.finds_words() ||
      break_between(text.substr(0, size), text.substr(size)) != Break::character) {
    return size;
  }
  // The last words lack what follows them, so the cut comes earlier. It loses each side the other
  // as context, so it goes where that changes none of the words beside it.
  const std::vector<Extent> words = token_extents(text.substr(0, size), tokenizer);
  constexpr std::size_t near = 8;
  const auto stands_alone = [&](std::size_t first) {
    const Extent run{words[first].begin, words[first + near - 1].end};
    return std::ranges::equal(
        token_extents(run.of(text), tokenizer), std::span(words).subspan(first, near),
        [&](Extent alone, Extent word) { return run.begin + alone.end == word.end; });
  };
  if (words.size() < 4 * near) return words.size() < 2 ? size : words.back().begin;
  const std::size_t last = words.size() - 2 * near;
  for (std::size_t cut = last; cut >= near && cut + 4 * near > last; --cut) {
    if (stands_alone(cut - near) && stands_alone(cut)) return words[cut].begin;
  }
  return words[last].begin;
}

std::size_t Pieces::next_end() {
  const std::string_view text = document_.text;
  std::size_t end = piece_.end + first_piece_size(text.substr(piece_.end), tokenizer_);
  for (; !spans_.empty() && spans_.front().bytes.begin < end; spans_ = spans_.subspan(1)) {
    const std::size_t span_end = spans_.front().bytes.end;
    if (span_end <= end) continue;
    // The rest of a word goes with it, so that the word is cut as it would be anywhere else.
    const std::string_view rest = text.substr(span_end, piece_bytes / 8);
    const std::size_t space = rest.find_first_of(" \t\r\n");
    end = span_end + (space != std::string_view::npos ? space : 0);
    if (span_end + rest.size() == text.size()) end = text.size();
  }
  return end;
}

Extent Pieces::next(Sequence& sequence) {
  const std::string_view text = document_.text;
  if (document_.fills_file) line_ += std::ranges::count(piece_.of(text), '\n');
  const bool is_split = !document_.tokens.empty();
  piece_ = {piece_.end, is_split ? text.size() : next_end()};
  started_ = true;
  sequence.clear();
  sequence.set_origin(document_.file, line_);
  sequence.set_text(piece_.of(text));
  if (!is_split) tokenizer_.split(sequence);
  std::string buffer;
  for (std::size_t t = 0; t < document_.tokens.size(); ++t) {
    sequence.add_token(document_.tokens[t]);
    sequence.add_column(normalized(document_.tokens[t].of(text), buffer));
    if (t < document_.labels.size() && !document_.labels[t].empty()) {
      sequence.add_label(document_.labels[t]);
    }
  }
  return piece_;
}

}  // namespace suitei::crf
