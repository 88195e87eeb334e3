#include "crf/formats/offsets.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

constexpr std::uint32_t inside_character = UINT32_MAX;

/// The byte at which each offset lies, up to the end of the text.
std::vector<std::uint32_t> bytes_by_offset(std::string_view text, OffsetUnit unit) {
  std::vector<std::uint32_t> bytes;
  for (std::uint32_t at = 0; at < text.size(); ++at) {
    if (is_continuation(text[at])) {
      if (unit == OffsetUnit::utf8) bytes.push_back(inside_character);
    } else if (unit != OffsetUnit::line_ends || at == 0 || text.substr(at - 1, 2) != "\r\n") {
      bytes.push_back(at);
      const bool is_pair = static_cast<unsigned char>(text[at]) >= 0xF0;
      if (unit == OffsetUnit::utf16 && is_pair) bytes.push_back(inside_character);
    }
  }
  bytes.push_back(text.size());
  return bytes;
}

bool splits_word(std::string_view text, std::size_t at) {
  if (at == 0 || at == text.size()) return false;
  std::size_t before = at - 1;
  while (before > 0 && is_continuation(text[before])) --before;
  const CharacterKind next = first_character(text.substr(at)).kind;
  return next == CharacterKind::mark ||
         (next == CharacterKind::letter && first_character(text.substr(before)).kind == next);
}

/// Tools differ in how they repeat white space.
bool is_same_but_for_spaces(std::string_view a, std::string_view b) {
  const auto is_visible = [](char c) { return static_cast<unsigned char>(c) > ' '; };
  for (auto i = a.begin(), j = b.begin();; ++i, ++j) {
    i = std::find_if(i, a.end(), is_visible);
    j = std::find_if(j, b.end(), is_visible);
    if (i == a.end() || j == b.end()) return i == a.end() && j == b.end();
    if (*i != *j) return false;
  }
}

struct Placement {
  std::vector<Span> spans;
  /// Those whose stated text is not what their offsets hold.
  std::vector<std::size_t> misquoted;
  /// The first span that does not fit, if any.
  const StatedSpan* outside = nullptr;
  std::size_t misfits = 0;
};

Placement place_by(std::string_view text, std::span<const StatedSpan> stated, OffsetUnit unit) {
  const std::vector<std::uint32_t> bytes = bytes_by_offset(text, unit);
  Placement result;
  for (const StatedSpan& span : stated) {
    if (span.start > span.end || span.end >= bytes.size() ||
        bytes[span.start] == inside_character || bytes[span.end] == inside_character) {
      return {{}, {}, &span, SIZE_MAX};
    }
    const Extent found{bytes[span.start], bytes[span.end]};
    const bool is_misquoted = span.text && !is_same_but_for_spaces(*span.text, found.of(text));
    if (is_misquoted) result.misquoted.push_back(result.spans.size());
    const bool is_ragged = splits_word(text, found.begin) || splits_word(text, found.end) ||
                           trim_spaces(text, found) != found;
    result.misfits += is_misquoted ? 2 : static_cast<std::size_t>(is_ragged);
    result.spans.push_back({found, span.type});
  }
  return result;
}

}  // namespace

std::vector<Span> place_spans(std::string_view text, std::span<const StatedSpan> stated,
                              OffsetUnit usual, const Location& where, AnnotationLog& log) {
  if (stated.empty()) return {};
  Placement best = place_by(text, stated, usual);
  using enum OffsetUnit;
  for (const OffsetUnit unit : {code_points, utf16, line_ends, utf8}) {
    // Bytes are so unusual that they are tried only when the usual unit is surely wrong.
    const bool is_wrong = best.outside != nullptr || !best.misquoted.empty();
    if (best.misfits == 0 || unit == usual || (unit == utf8 && !is_wrong)) continue;
    Placement other = place_by(text, stated, unit);
    if (other.misfits < best.misfits && (unit != utf8 || other.misfits == 0)) {
      best = std::move(other);
    }
  }
  const auto line_of = [&](const StatedSpan& span) {
    return span.line > 0 ? span.line : where.line;
  };
  if (const StatedSpan* span = best.outside) {
    throw InputError(
        {where.file, line_of(*span)},
        fmt::format("the {} span from {} to {} is no part of a text of {} characters",
                    printable(span->type), span->start, span->end, count_characters(text)),
        "check that the text was not changed after it was annotated");
  }
  for (const std::size_t i : best.misquoted) {
    log.add(warning::span_misquoted,
            "spans whose offsets, which were followed, do not hold the text stated", where.file,
            line_of(stated[i]), *stated[i].text);
  }
  return std::move(best.spans);
}

}  // namespace suitei::crf
