#include "crf/formats/annotations/offsets.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "crf/text/unicode.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

struct Counting {
  OffsetUnit unit;
  bool crlf_is_one;
  bool operator==(const Counting&) const = default;
};

constexpr std::array<Counting, counting_count> all_countings{{{OffsetUnit::code_points, false},
                                                              {OffsetUnit::utf16, false},
                                                              {OffsetUnit::code_points, true},
                                                              {OffsetUnit::utf16, true},
                                                              {OffsetUnit::bytes, false}}};

/// Whether a byte starts a code point that UTF-16 writes as a surrogate pair.
bool starts_pair(char byte) { return static_cast<unsigned char>(byte) >= 0xF0; }

/// Turns the offsets of one counting into bytes.
class OffsetTable {
 public:
  OffsetTable(std::string_view text, Counting counting) : text_(text) {
    if (counting.unit == OffsetUnit::bytes) return;
    bytes_.reserve(text.size() + 1);
    for (std::uint32_t at = 0; at < text.size(); ++at) {
      if (is_continuation(text[at])) continue;
      if (counting.crlf_is_one && at > 0 && text[at] == '\n' && text[at - 1] == '\r') continue;
      bytes_.push_back(at);
      if (counting.unit == OffsetUnit::utf16 && starts_pair(text[at])) bytes_.push_back(at + 1);
    }
    bytes_.push_back(text.size());
  }

  /// None if the offset lies past the end or inside a character.
  [[nodiscard]] std::optional<std::size_t> byte_at(std::size_t offset) const {
    if (offset > (bytes_.empty() ? text_.size() : bytes_.size() - 1)) return std::nullopt;
    const std::size_t byte = bytes_.empty() ? offset : bytes_[offset];
    if (byte < text_.size() && is_continuation(text_[byte])) return std::nullopt;
    return byte;
  }

 private:
  std::string_view text_;
  /// Empty if offsets are bytes.
  std::vector<std::uint32_t> bytes_;
};

bool splits_word(std::string_view text, std::size_t at) {
  if (at == 0 || at == text.size()) return false;
  std::size_t before = at - 1;
  while (before > 0 && is_continuation(text[before])) --before;
  const CharacterKind next = first_character(text.substr(at)).kind;
  return next == CharacterKind::mark ||
         (next == CharacterKind::letter && first_character(text.substr(before)).kind == next);
}

/// Label Studio writes a line break of a span's text as a backslash and an n.
void skip_white_space(std::string_view& text) {
  while (!text.empty()) {
    if (take(text, "\\n")) continue;
    const Character next = first_character(text);
    if (next.kind != CharacterKind::space) return;
    text.remove_prefix(next.size);
  }
}

/// Removes `found` from the front of `stated`, or returns false if it is not there. White space is
/// ignored, since tools differ in how they repeat it.
bool take_stated_text(std::string_view& stated, std::string_view found) {
  if (take(stated, found)) found = {};
  while (true) {
    skip_white_space(stated);
    skip_white_space(found);
    if (found.empty()) return true;
    const std::size_t size = first_character(found).size;
    if (!take(stated, found.substr(0, size))) return false;
    found.remove_prefix(size);
  }
}

Placement place_by(std::string_view text, std::span<const StatedSpan> spans, Counting counting) {
  const OffsetTable table(text, counting);
  Placement result;
  const StatedSpan* first_fragment = spans.data();
  std::string_view stated;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const StatedSpan& span = spans[i];
    const std::optional<std::size_t> begin = table.byte_at(span.start);
    const std::optional<std::size_t> end = table.byte_at(span.end);
    if (!begin || !end || *begin > *end) return {.countings = {}, .misfit = &span};
    const Extent extent{*begin, *end};
    if (!span.continues) {
      first_fragment = &span;
      stated = span.text;
    }
    const bool is_last_fragment = i + 1 == spans.size() || !spans[i + 1].continues;
    if (!first_fragment->text.empty() &&
        (!take_stated_text(stated, extent.of(text)) || (is_last_fragment && !stated.empty()))) {
      return {.countings = {}, .misfit = first_fragment, .found = extent.of(text)};
    }
    const bool is_ragged = splits_word(text, extent.begin) || splits_word(text, extent.end) ||
                           trim_spaces(text, extent) != extent;
    result.ragged += is_ragged ? 1 : 0;
    result.extents.push_back(extent);
  }
  return result;
}

}  // namespace

Countings countings_of(OffsetUnit unit) {
  Countings found;
  for (std::size_t i = 0; i < counting_count; ++i) found[i] = all_countings[i].unit == unit;
  return found;
}

Countings plain_counting_of(OffsetUnit unit) {
  Countings found;
  for (std::size_t i = 0; i < counting_count; ++i) {
    found[i] = all_countings[i] == Counting{unit, false};
  }
  return found;
}

std::vector<Placement> placements_of(std::string_view text, std::span<const StatedSpan> spans,
                                     std::optional<OffsetUnit> unit) {
  unsigned char highest = 0;
  for (const char byte : text) highest = std::max(highest, static_cast<unsigned char>(byte));
  const bool has_crlf = text.find("\r\n") != std::string_view::npos;
  // Countings that cannot differ on this text are reduced to the cheapest, which is tried once.
  const auto reduced = [&](Counting counting) {
    counting.crlf_is_one = counting.crlf_is_one && has_crlf;
    if (counting.unit == OffsetUnit::utf16 && !starts_pair(static_cast<char>(highest))) {
      counting.unit = OffsetUnit::code_points;
    }
    if (highest < 0x80 && !counting.crlf_is_one) counting.unit = OffsetUnit::bytes;
    return counting;
  };
  std::vector<Placement> placements;
  std::array<Counting, counting_count> tried{};
  for (std::size_t i = 0; i < counting_count; ++i) {
    if (unit && all_countings[i].unit != *unit) continue;
    const Counting counting = reduced(all_countings[i]);
    std::size_t same = 0;
    while (same < placements.size() && tried[same] != counting) ++same;
    if (same == placements.size()) {
      tried[same] = counting;
      placements.push_back(place_by(text, spans, counting));
    }
    placements[same].countings.set(i);
  }
  return placements;
}

bool is_mid_word(std::string_view text, std::size_t at) {
  return splits_word(text, at) && is_digit(text[at - 1]) == is_digit(text[at]);
}

bool states_text(std::span<const StatedSpan> spans) {
  return std::ranges::any_of(spans, [](const StatedSpan& span) { return !span.text.empty(); });
}

bool spans_fit(std::string_view text, std::span<const StatedSpan> spans) {
  return std::ranges::any_of(placements_of(text, spans),
                             [](const Placement& one) { return one.misfit == nullptr; });
}

}  // namespace suitei::crf
