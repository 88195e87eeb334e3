#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "crf/formats/annotation_log.h"
#include "suitei/crf/document.h"
#include "suitei/crf/reader.h"

namespace suitei::crf {

/// A span as a file states it, with offsets in a unit that is not yet known.
struct StatedSpan {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string type;
  /// The entity's text, if the file repeats it.
  std::string text = {};
  /// What the tool calls the text that it lies in, if a record may have several.
  std::string target = {};
  /// Its line, if it has one of its own, as in brat.
  std::uint64_t line = 0;
  /// Whether it is a further fragment of the span before it, whose `text` then covers both.
  bool continues = false;
};

/// What an annotation tool's offsets count.
struct OffsetRule {
  /// None if the tool's files are common in both code points and UTF-16.
  std::optional<OffsetUnit> usual = OffsetUnit::code_points;
  /// Whether the tool never counts otherwise, so that a span which cuts a word does so on purpose.
  bool is_certain = false;
};

/// A document whose spans have yet to be found in its text.
struct StatedDocument {
  Document document;
  std::vector<StatedSpan> spans;
  OffsetRule offsets;
  /// Where the spans are written.
  RecordPlace place;
};

}  // namespace suitei::crf
