#pragma once

#include <array>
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

/// Where one unit puts a text's spans.
struct Placement {
  OffsetUnit unit;
  std::vector<Span> spans = {};
  /// Those whose stated text is not what their offsets hold.
  std::vector<std::size_t> misquoted = {};
  /// The first span that does not fit, if any.
  const StatedSpan* outside = nullptr;
  std::size_t misfits = 0;
};

/// Finds the bytes of the spans of a file's texts. Files do not say what their offsets count, so a
/// text takes the unit that places the most spans on their stated text, or else between tokens.
/// A tie goes to the unit that most other texts took, and then to the tool's usual one.
class SpanPlacer {
 public:
  explicit SpanPlacer(AnnotationLog& log) : log_(log) {}

  /// Sets the spans of `document`, or leaves that to settle(), which will find it at `position`.
  /// Throws InputError, at `where`, for a span that no unit puts inside the text.
  void place(Document& document, std::size_t position, std::vector<StatedSpan> stated,
             OffsetUnit usual, const Location& where);

  /// Breaks the ties since the last call, so that later texts of a batch count too.
  void settle(std::span<Document> documents);

 private:
  struct Tie {
    std::size_t position;
    std::string file;
    std::uint64_t line;
    std::vector<StatedSpan> stated;
    std::vector<Placement> best;
  };

  [[nodiscard]] std::vector<Placement> best_placements(std::string_view text,
                                                       std::span<const StatedSpan> stated,
                                                       OffsetUnit usual);
  [[nodiscard]] std::vector<Span> accept(Placement& placement, std::span<const StatedSpan> stated,
                                         const Location& where);
  [[nodiscard]] std::size_t& wins(OffsetUnit unit) { return wins_[static_cast<std::size_t>(unit)]; }

  AnnotationLog& log_;
  /// How many texts each unit fitted better than some other did.
  std::array<std::size_t, 4> wins_ = {};
  std::vector<Tie> ties_;
};

/// The entities of a brat .ann file, which is called `file`.
[[nodiscard]] std::vector<StatedSpan> brat_spans(std::string_view annotations,
                                                 std::string_view file, AnnotationLog& log);

}  // namespace suitei::crf
