#include "crf/formats/annotations/offsets.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

constexpr std::uint32_t inside_character = UINT32_MAX;

/// The byte at which each offset lies, up to the end of the text.
std::vector<std::uint32_t> bytes_by_offset(std::string_view text, OffsetUnit unit) {
  std::vector<std::uint32_t> bytes;
  bytes.reserve(text.size() + 1);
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

Placement place_by(std::string_view text, std::span<const StatedSpan> stated, OffsetUnit unit) {
  const std::vector<std::uint32_t> bytes = bytes_by_offset(text, unit);
  Placement result{unit};
  for (const StatedSpan& span : stated) {
    if (span.start > span.end || span.end >= bytes.size() ||
        bytes[span.start] == inside_character || bytes[span.end] == inside_character) {
      return {unit, {}, {}, &span, SIZE_MAX};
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

/// Apart from bytes, the units differ only after an emoji or the like, or a CR LF.
bool units_can_differ(std::string_view text) {
  return text.find("\r\n") != std::string_view::npos ||
         std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) >= 0xF0; });
}

std::uint64_t line_of(const StatedSpan& span, const Location& where) {
  return span.line > 0 ? span.line : where.line;
}

}  // namespace

std::vector<Placement> SpanPlacer::best_placements(std::string_view text,
                                                   std::span<const StatedSpan> stated,
                                                   OffsetUnit usual) {
  using enum OffsetUnit;
  std::vector<Placement> all;
  all.push_back(place_by(text, stated, usual));
  const bool can_differ = units_can_differ(text);
  for (const OffsetUnit unit : {code_points, utf16, line_ends}) {
    if (can_differ && unit != usual) all.push_back(place_by(text, stated, unit));
  }
  const Placement& first = *std::ranges::min_element(all, {}, &Placement::misfits);
  std::size_t least = first.misfits;
  // Bytes are so unusual that they are tried only once the other units were surely wrong.
  if (first.outside != nullptr || !first.misquoted.empty() || wins(utf8) > 0) {
    Placement bytes = place_by(text, stated, utf8);
    if (bytes.misfits == 0) least = 0;
    if (bytes.misfits > 0) bytes.misfits = SIZE_MAX;
    all.push_back(std::move(bytes));
  }
  if (std::erase_if(all, [&](const Placement& one) { return one.misfits > least; }) == 0)
    return all;
  for (const Placement& one : all) ++wins(one.unit);
  // The units that were not tried would have done as well as the usual one.
  if (!can_differ && all.front().unit == usual) {
    for (const OffsetUnit unit : {code_points, utf16, line_ends})
      wins(unit) += unit != usual ? 1 : 0;
  }
  return all;
}

void SpanPlacer::place(Document& document, std::size_t position, std::vector<StatedSpan> stated,
                       OffsetUnit usual, const Location& where) {
  document.spans.emplace();
  if (stated.empty()) return;
  std::vector<Placement> best = best_placements(document.text, stated, usual);
  if (const StatedSpan* span = best.front().outside) {
    throw InputError(
        {where.file, line_of(*span, where)},
        fmt::format("the {} span from {} to {} is no part of a text of {} characters",
                    printable(span->type), span->start, span->end, count_characters(document.text)),
        "check that the text was not changed after it was annotated");
  }
  if (std::ranges::adjacent_find(best, std::not_equal_to{}, &Placement::spans) == best.end()) {
    document.spans = accept(best.front(), stated, where);
  } else {
    ties_.push_back(
        {position, std::string(where.file), where.line, std::move(stated), std::move(best)});
  }
}

void SpanPlacer::settle(std::span<Document> documents) {
  const auto wins_of = [&](const Placement& one) { return wins(one.unit); };
  for (Tie& tie : ties_) {
    Document& document = documents[tie.position];
    const Location where{tie.file, tie.line};
    Placement& chosen = *std::ranges::max_element(tie.best, {}, wins_of);
    const auto rival = std::ranges::find_if(tie.best, [&](const Placement& other) {
      return wins_of(other) == wins_of(chosen) && other.spans != chosen.spans;
    });
    if (rival != tie.best.end()) {
      const auto span = std::ranges::mismatch(chosen.spans, rival->spans).in1;
      log_.add(warning::span_ambiguous,
               "texts whose offsets fit several units, such as code points and UTF-16, and were "
               "read as shown",
               where.file, line_of(tie.stated[span - chosen.spans.begin()], where),
               span->bytes.of(document.text));
    }
    document.spans = accept(chosen, tie.stated, where);
  }
  ties_.clear();
}

std::vector<Span> SpanPlacer::accept(Placement& placement, std::span<const StatedSpan> stated,
                                     const Location& where) {
  for (const std::size_t i : placement.misquoted) {
    log_.add(warning::span_misquoted,
             "spans whose offsets, which were followed, do not hold the text stated", where.file,
             line_of(stated[i], where), *stated[i].text);
  }
  return std::move(placement.spans);
}

}  // namespace suitei::crf
