#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "crf/text/tokenizer.h"
#include "suitei/crf/document.h"

namespace suitei::crf {

/// The most text that one sequence takes, unless a span runs on.
inline constexpr std::size_t piece_bytes = 4096;

/// How much of `text` to take next: all if it is short, and otherwise up to the end of a paragraph,
/// of a sentence, of a line, of a word or of a character, whichever can be found first.
[[nodiscard]] std::size_t first_piece_size(std::string_view text);

/// The same, but where an analyser would be cut between characters, at the start of one of its
/// words.
[[nodiscard]] std::size_t first_piece_size(std::string_view text, const Tokenizer& tokenizer);

[[nodiscard]] std::vector<Extent> token_extents(std::string_view text, const Tokenizer& tokenizer);

/// A document as sequences, whose texts lie end to end. There is at least one; any may be empty.
class Pieces {
 public:
  /// No piece ends inside one of `spans`, which are sorted. All three must outlive this.
  Pieces(const Document& document, const Tokenizer& tokenizer, std::span<const Span> spans = {})
      : document_(document), tokenizer_(tokenizer), spans_(spans), line_(document.line) {}

  [[nodiscard]] bool done() const { return started_ && piece_.end == document_.text.size(); }

  /// Replaces `sequence` by the next piece, and returns where that lies in the document.
  Extent next(Sequence& sequence);

 private:
  [[nodiscard]] std::size_t next_end();

  const Document& document_;
  const Tokenizer& tokenizer_;
  /// Those after the latest piece.
  std::span<const Span> spans_;
  Extent piece_;
  std::uint64_t line_;
  bool started_ = false;
};

}  // namespace suitei::crf
