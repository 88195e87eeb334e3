#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "crf/text/tokenizer.h"
#include "suitei/crf/document.h"

namespace suitei::crf {

/// A span that could not become labels just as it was given.
struct SpanFault {
  enum class Kind {
    spaces,      ///< White space at its ends was left out, or it held nothing else.
    cuts_token,  ///< It was widened to whole tokens.
    overlaps,    ///< The labels went to a longer span, or an earlier one as long.
  };
  Kind kind;
  Span span;
};

/// Appends the pieces of a document that have tokens. If it is annotated they get BIO labels, and
/// keep the spans, trimmed but otherwise as given, to be scored against.
void append_labelled_pieces(const Document& document, const Tokenizer& tokenizer,
                            std::vector<Sequence>& pieces, std::vector<SpanFault>& faults);

/// The whole of a document as one such sequence, with these tokens. It refers to the document.
[[nodiscard]] Sequence labelled_sequence(const Document& document, std::span<const Extent> tokens);

/// A span, and the outermost of those that overlap it and so could not share its labels.
struct SpanFamily {
  Span parent;
  std::vector<Span> children;
  /// 0 if the parent has the sequence's own labels; otherwise one more than its own parent's.
  std::size_t depth = 0;
};

/// A family for each of a sequence's spans.
[[nodiscard]] std::vector<SpanFamily> span_families(std::vector<Span> spans);

}  // namespace suitei::crf
