#pragma once

#include <bitset>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "crf/formats/annotations/stated_document.h"

namespace suitei::crf {

/// The ways in which offsets may count: code points and UTF-16, each with CRLF as two or as one,
/// and bytes.
inline constexpr std::size_t counting_count = 5;
using Countings = std::bitset<counting_count>;

/// Where some countings, which agree on this text, put its spans.
struct Placement {
  Countings countings;
  std::vector<Extent> extents = {};
  /// The first span that lies outside the text or does not hold its stated text, if any.
  const StatedSpan* misfit = nullptr;
  /// If `misfit` lies inside the text, what it holds.
  std::optional<std::string_view> found = {};
  /// How many spans cut a word, or have white space at an end.
  std::size_t ragged = 0;
};

/// A placement for each counting of `unit`, or of every unit. They refer to both arguments.
[[nodiscard]] std::vector<Placement> placements_of(std::string_view text,
                                                   std::span<const StatedSpan> spans,
                                                   std::optional<OffsetUnit> unit = {});

/// Whether the byte `at` lies between two letters or two digits of a word.
[[nodiscard]] bool is_mid_word(std::string_view text, std::size_t at);

/// Whether any of the spans repeats its text.
[[nodiscard]] bool states_text(std::span<const StatedSpan> spans);

/// Whether some counting puts every span inside `text`, and on its stated text.
[[nodiscard]] bool spans_fit(std::string_view text, std::span<const StatedSpan> spans);

/// The countings of a unit.
[[nodiscard]] Countings countings_of(OffsetUnit unit);
/// Of those, the one that takes CRLF as it is.
[[nodiscard]] Countings plain_counting_of(OffsetUnit unit);

}  // namespace suitei::crf
