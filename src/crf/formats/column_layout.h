#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "crf/formats/format.h"

namespace suitei::crf {

/// How the lines of a column file are divided, inferred from the first of them.
struct ColumnLayout {
  /// The columns of each line, the label included.
  std::size_t width = 1;
  /// Whether tabs alone give that many.
  bool tabs = false;
  /// Whether some fields hold spaces, so that a space cannot stand in for a tab.
  bool spaces_in_fields = false;
  /// Whether every field is in double quotes.
  bool quoted = false;
  /// Whether the word is followed by "-X-" and "_", as Label Studio writes CoNLL.
  bool placeholders = false;
  /// The line that names the columns, or line 0.
  Location header;
  /// The first line of that width. Excerpts live as long as the sampled text.
  Location example;
  /// How many lines were sampled.
  std::size_t lines = 0;
};

/// Returns nothing if it needs more text. Throws InputError if this is not a column file.
[[nodiscard]] std::optional<ColumnLayout> infer_layout(const FileStart& start,
                                                       const ReadOptions& options);

[[nodiscard]] constexpr bool is_quoted(std::string_view field) {
  return field.size() >= 2 && field.front() == '"' && field.back() == '"';
}

/// Whether there is a model, and it was trained on one column.
[[nodiscard]] bool reads_words_alone(const ReadOptions& options);

/// CoNLL's mark between documents.
[[nodiscard]] bool is_document_start(std::string_view line);

}  // namespace suitei::crf
