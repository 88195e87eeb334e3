#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "crf/formats/annotation_log.h"
#include "io/text/text_reader.h"
#include "suitei/crf/document.h"
#include "suitei/crf/reader.h"

namespace suitei::crf {

/// Reads the documents of one format.
class DocumentSource {
 public:
  virtual ~DocumentSource() = default;
  /// Appends some documents, or none if all were skipped. Returns false at the end.
  virtual bool read(std::vector<Document>& documents) = 0;
  /// How the file was understood, such as "read as doccano's export"; empty if that is obvious.
  [[nodiscard]] virtual std::string description() const { return {}; }
};

/// What a source is made from. The options and the log outlive it.
struct DocumentInput {
  std::filesystem::path path;
  std::function<io::TextReader()> open;
  const ReadOptions& options;
  AnnotationLog& log;
};

}  // namespace suitei::crf
