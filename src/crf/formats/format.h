#pragma once

#include <memory>
#include <string_view>

#include "crf/formats/document_source.h"
#include "crf/formats/line_parser.h"
#include "suitei/crf/reader.h"

namespace suitei::crf {

/// The start of a file, from which a parser learns how the file is laid out.
struct FileStart {
  std::string_view file;
  std::string_view text;
  /// Whether the parser has to decide now, as no more text will be offered.
  bool final = false;
  std::uint64_t first_line = 1;
};

/// All that the library knows of one format. Each is defined in a file of its own, and listed in
/// registry.cpp.
struct FormatTraits {
  std::string_view name;
  /// `options` must outlive the parser. Null means that it takes more text to decide.
  std::unique_ptr<LineParser> (*parser)(const FileStart& start,
                                        const ReadOptions& options) = nullptr;
  /// File name endings, separated by spaces, that select this format unless the user names another.
  /// A further ".gz" is ignored.
  std::string_view ending = {};
  /// Whether tokens hold ready-made attributes in place of columns.
  bool ready_made = false;
  /// Whether it reads ReadOptions::allowed_column, and ReadOptions::label_field.
  bool has_allowed_column = false;
  bool has_label_field = false;
  /// In place of `parser`, for a format that holds raw text.
  std::unique_ptr<DocumentSource> (*documents)(const DocumentInput& input) = nullptr;
};

/// Throws InputError if the user named no format and the file starts as JSON records do. A pipe has
/// no name to show that, and its records would be taken for prose or columns.
void refuse_unnamed_json(const FileStart& start, const ReadOptions& options);

[[nodiscard]] const FormatTraits& traits_of(Format format);

}  // namespace suitei::crf
