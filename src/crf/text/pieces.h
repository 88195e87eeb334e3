#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "crf/text/tokenizer.h"
#include "suitei/crf/document.h"

namespace suitei::crf {

/// The most text that one sequence takes.
inline constexpr std::size_t piece_bytes = 4096;

/// How much of `text` to take next: all if it is short, and otherwise up to the end of a paragraph,
/// of a sentence, of a line, of a word or of a character, whichever can be found first.
[[nodiscard]] std::size_t first_piece_size(std::string_view text);

/// A document as sequences, whose texts lie end to end. There is at least one; any may be empty.
class Pieces {
 public:
  /// Both must outlive this.
  Pieces(const Document& document, const Tokenizer& tokenizer)
      : document_(document), tokenizer_(tokenizer), line_(document.line) {}

  [[nodiscard]] bool done() const { return started_ && piece_.end == document_.text.size(); }

  /// Replaces `sequence` by the next piece, and returns where that lies in the document.
  Extent next(Sequence& sequence);

 private:
  const Document& document_;
  const Tokenizer& tokenizer_;
  Extent piece_;
  std::uint64_t line_;
  bool started_ = false;
};

}  // namespace suitei::crf
