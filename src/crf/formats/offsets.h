#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/document_source.h"
#include "suitei/error.h"

namespace suitei::crf {

/// What an annotation tool's offsets count.
enum class OffsetUnit {
  code_points,
  utf16,      ///< As in JavaScript: an emoji is two.
  line_ends,  ///< Code points, with CR LF as one.
  utf8,
};

/// A span as a file states it.
struct StatedSpan {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string type;
  /// The entity's text, if the file repeats it.
  std::optional<std::string> text = {};
  /// For messages; 0 for the record's own.
  std::uint64_t line = 0;
};

/// Finds the bytes of each span. Files do not say what their offsets count, so the unit is that
/// which places the most spans on their stated text, or else between tokens; `usual` wins ties.
/// Throws InputError, at `where`, for a span that no unit puts inside the text.
[[nodiscard]] std::vector<Span> place_spans(std::string_view text,
                                            std::span<const StatedSpan> stated, OffsetUnit usual,
                                            const Location& where, AnnotationLog& log);

/// The entities of a brat .ann file, which is called `file`.
[[nodiscard]] std::vector<Span> brat_spans(std::string_view text, std::string_view annotations,
                                           std::string_view file, AnnotationLog& log);

}  // namespace suitei::crf
