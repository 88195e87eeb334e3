#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "crf/formats/annotations/offsets.h"
#include "crf/formats/annotations/tagged_spans.h"

namespace suitei::crf {

/// Finds the spans of a file in their texts. Files do not say what their offsets count, so each
/// text votes for the countings that fit it better than others do. A text then takes the counting
/// that leaves the fewest of its spans ragged; a tie goes to the most votes, and then to the tool's
/// usual unit. Only stated text lets it take a counting where the file's own does not fit at all.
class SpanPlacer {
 public:
  /// `unit` is the user's choice, if any.
  SpanPlacer(std::optional<OffsetUnit> unit, AnnotationLog& log) : unit_(unit), log_(log) {}

  /// Appends the documents of a batch, with their spans. Logs a fault for each that it leaves out.
  /// Throws InputError if the offsets as a whole seem to count something else, such as tokens.
  void place(std::vector<StatedDocument> batch, std::vector<Document>& documents);

 private:
  void vote(const StatedDocument& stated, std::span<const Placement> placements);
  [[nodiscard]] std::size_t votes_for(const Placement& placement) const;
  /// Throws InputError, without a place, if no placement is right or several may be. It then sets
  /// `culprit` to the span at fault.
  [[nodiscard]] const Placement& choose(const StatedDocument& stated,
                                        std::span<const Placement> placements,
                                        const StatedSpan*& culprit) const;
  [[nodiscard]] std::vector<Span> join_fragments(const StatedDocument& stated,
                                                 std::span<const Extent> extents);

  void count_starts(const StatedDocument& stated, std::span<const Extent> extents);
  void check_starts() const;

  std::optional<OffsetUnit> unit_;
  AnnotationLog& log_;
  TaggedSpans tags_;
  std::array<std::size_t, counting_count> votes_ = {};
  /// The texts that only bytes fit, less those that characters fit better.
  std::ptrdiff_t lead_of_bytes_ = 0;
  /// The spans with no stated text to prove them, those that start mid-word, and the first such.
  std::size_t unproven_ = 0;
  std::size_t mid_word_ = 0;
  RecordPlace first_mid_word_;
};

}  // namespace suitei::crf
