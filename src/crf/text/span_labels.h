#pragma once

#include <vector>

#include "crf/text/tokenizer.h"
#include "suitei/crf/document.h"

namespace suitei::crf {

/// A span that could not become labels just as it was given.
struct SpanFault {
  enum class Kind {
    spaces,      ///< White space at its ends was left out, or it held nothing else.
    cuts_token,  ///< It was widened to whole tokens, or cut where the document was.
    overlaps,    ///< It lost to a longer span, or an earlier one as long.
  };
  Kind kind;
  Span span;
};

/// Appends the pieces of a document that have tokens. If it is annotated they get BIO labels, and
/// keep the spans, trimmed but otherwise as given, to be scored against.
void append_labelled_pieces(const Document& document, const Tokenizer& tokenizer,
                            std::vector<Sequence>& pieces, std::vector<SpanFault>& faults);

}  // namespace suitei::crf
