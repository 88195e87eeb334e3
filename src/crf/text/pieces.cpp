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

std::size_t Pieces::next_end() {
  const std::string_view text = document_.text;
  std::size_t end = piece_.end + first_piece_size(text.substr(piece_.end));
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
