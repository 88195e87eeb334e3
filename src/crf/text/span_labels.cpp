#include "crf/text/span_labels.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "crf/text/pieces.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

/// Trims white space from the spans, sorts them, and drops duplicates and blank ones.
std::vector<Span> tidy_spans(const Document& document, std::vector<SpanFault>& faults) {
  std::vector<Span> spans;
  for (const Span& span : *document.spans) {
    const Extent bytes = trim_spaces(document.text, span.bytes);
    const bool is_blank = bytes.begin == bytes.end;
    if (is_blank || bytes != span.bytes) faults.push_back({SpanFault::Kind::spaces, span});
    if (!is_blank) spans.push_back({bytes, span.type});
  }
  std::ranges::sort(spans);
  spans.erase(std::unique(spans.begin(), spans.end()), spans.end());
  return spans;
}

/// Keeps spans longest first, dropping any that overlaps a kept one; returns them by position.
std::vector<Span> outermost_spans(std::vector<Span> spans, std::vector<SpanFault>& faults) {
  std::ranges::stable_sort(spans, std::greater{},
                           [](const Span& span) { return span.bytes.end - span.bytes.begin; });
  std::map<std::size_t, Span> by_end;
  for (Span& span : spans) {
    const auto next = by_end.upper_bound(span.bytes.begin);
    if (next != by_end.end() && next->second.bytes.begin < span.bytes.end) {
      faults.push_back({SpanFault::Kind::overlaps, std::move(span)});
    } else {
      const std::size_t end = span.bytes.end;
      by_end.emplace(end, std::move(span));
    }
  }
  spans.clear();
  for (Span& span : by_end | std::views::values) spans.push_back(std::move(span));
  return spans;
}

/// Gives each token, in order through the document, the label of the first span that it touches.
class SpanLabeller {
 public:
  SpanLabeller(std::vector<Span> spans, const Document& document)
      : spans_(std::move(spans)), labelled_(spans_.size()) {
    if (document.is_partial) return;
    outside_labels_.emplace_back("O");
    for (const std::string& type : document.unknown_types)
      outside_labels_.insert(outside_labels_.end(), {"B-" + type, "I-" + type});
  }

  void label(Sequence& piece, std::size_t offset) {
    std::size_t open = spans_.size();
    for (std::size_t t = 0; t < piece.size(); ++t) {
      const Extent token{offset + piece.extent(t).begin, offset + piece.extent(t).end};
      while (next_ < spans_.size() && spans_[next_].bytes.end <= token.begin) ++next_;
      if (next_ == spans_.size() || spans_[next_].bytes.begin >= token.end) {
        for (const std::string& label : outside_labels_) piece.add_label_at(t, label);
        continue;
      }
      piece.add_label_at(t, (open == next_ ? "I-" : "B-") + spans_[next_].type);
      if (open != next_) labelled_[next_].begin = token.begin;
      labelled_[next_].end = token.end;
      open = next_;
    }
  }

  void report(std::vector<SpanFault>& faults) const {
    for (std::size_t i = 0; i < spans_.size(); ++i) {
      if (labelled_[i] != spans_[i].bytes)
        faults.push_back({SpanFault::Kind::cuts_token, spans_[i]});
    }
  }

 private:
  std::vector<Span> spans_;
  /// For each span, the extent of the tokens that took its label.
  std::vector<Extent> labelled_;
  /// What a token outside the spans may be.
  std::vector<std::string> outside_labels_;
  std::size_t next_ = 0;
};

}  // namespace

void append_labelled_pieces(const Document& document, const Tokenizer& tokenizer,
                            std::vector<Sequence>& pieces, std::vector<SpanFault>& faults) {
  const bool is_annotated = document.spans && document.labels.empty();
  const std::vector<Span> spans = is_annotated ? tidy_spans(document, faults) : std::vector<Span>();
  SpanLabeller labeller(outermost_spans(spans, faults), document);
  auto span = spans.begin();
  for (Pieces rest(document, tokenizer, spans); !rest.done();) {
    Sequence& piece = pieces.emplace_back();
    const auto [begin, end] = rest.next(piece);
    if (is_annotated) {
      labeller.label(piece, begin);
      std::vector<Span> own;
      for (; span != spans.end() && span->bytes.begin < end; ++span) {
        own.push_back({{span->bytes.begin - begin, span->bytes.end - begin}, span->type});
      }
      piece.set_spans(std::move(own));
    }
    if (piece.empty()) pieces.pop_back();
  }
  labeller.report(faults);
}

Sequence labelled_sequence(const Document& document, std::span<const Extent> tokens) {
  Sequence sequence;
  sequence.set_origin(document.file, document.line);
  sequence.set_text(document.text);
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    sequence.add_token(tokens[t]).add_column(tokens[t].of(document.text));
    if (t < document.labels.size() && !document.labels[t].empty())
      sequence.add_label(document.labels[t]);
  }
  if (!document.spans || !document.labels.empty()) return sequence;
  std::vector<SpanFault> faults;
  sequence.set_spans(tidy_spans(document, faults));
  SpanLabeller(outermost_spans(*sequence.spans(), faults), document).label(sequence, 0);
  return sequence;
}

std::vector<SpanFamily> span_families(std::vector<Span> spans) {
  std::vector<SpanFamily> families;
  // By family: all the spans that lost to its parent.
  std::vector<std::vector<Span>> descendants;
  const auto add_generation = [&](std::vector<Span> members, std::size_t depth) {
    std::ranges::sort(members);
    std::vector<SpanFault> lost;
    std::vector<Span> outermost = outermost_spans(std::move(members), lost);
    const std::size_t first = families.size();
    for (const Span& span : outermost) families.push_back({span, {}, depth});
    descendants.resize(families.size());
    for (SpanFault& fault : lost) {
      const auto winner = std::ranges::upper_bound(outermost, fault.span.bytes.begin, {},
                                                   [](const Span& span) { return span.bytes.end; });
      descendants[first + (winner - outermost.begin())].push_back(std::move(fault.span));
    }
    return outermost;
  };
  add_generation(std::move(spans), 0);
  for (std::size_t i = 0; i < families.size(); ++i) {
    std::vector<Span> children = add_generation(std::move(descendants[i]), families[i].depth + 1);
    families[i].children = std::move(children);
  }
  return families;
}

}  // namespace suitei::crf
