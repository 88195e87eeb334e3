#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/text_reader.h"
#include "suitei/crf/document.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/warnings.h"

namespace suitei::crf {

/// Counts what was mended or left out in a file of annotations, and keeps the first few places.
class AnnotationLog {
 public:
  /// `what` names the kind, such as "spans that cut a token", and must outlive this.
  void add(WarningCode code, std::string_view what, std::string_view file, std::uint64_t line,
           std::string_view excerpt = {});

  /// Whether add() would still show the place, so that it is worth finding.
  [[nodiscard]] bool shows_next(WarningCode code) const;
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  struct Entry {
    WarningCode code;
    std::string_view what;
    std::size_t count = 0;
    std::string places = {};
  };
  std::vector<Entry> entries_;
};

/// Reads the documents of one format.
class DocumentSource {
 public:
  virtual ~DocumentSource() = default;
  /// Appends some documents, or none if all were skipped. Returns false at the end.
  virtual bool read(std::vector<Document>& documents) = 0;
};

/// What a source is made from. The options and the log outlive it.
struct DocumentInput {
  std::filesystem::path path;
  std::function<io::TextReader()> open;
  const ReadOptions& options;
  AnnotationLog& log;
};

}  // namespace suitei::crf
