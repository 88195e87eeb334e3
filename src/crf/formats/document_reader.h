#pragma once

#include <memory>
#include <string>

#include "crf/formats/document_source.h"

namespace suitei::crf {

/// The documents of a file in any format that holds text. Its warnings are given at the end, and
/// so is the error that lists its faulty records.
class DocumentStream {
 public:
  /// `open` is called here, if at all.
  DocumentStream(const std::filesystem::path& path, std::function<io::TextReader()> open,
                 ReadOptions options);
  DocumentStream(std::vector<Document> documents, ReadOptions options);
  DocumentStream(const DocumentStream&) = delete;
  DocumentStream& operator=(const DocumentStream&) = delete;
  ~DocumentStream() = default;

  /// Replaces `documents` by at least one. Returns false at the end.
  bool read(std::vector<Document>& documents);
  /// The same, with at least one of their pieces, which refer to them.
  bool read(std::vector<Document>& documents, std::vector<Sequence>& sequences);

  [[nodiscard]] Format format() const { return format_; }

 private:
  void finish();

  std::string name_;
  Format format_;
  ReadOptions options_;
  AnnotationLog log_;
  std::unique_ptr<DocumentSource> source_;
  std::size_t texts_ = 0;
  std::size_t texts_without_entities_ = 0;
};

}  // namespace suitei::crf
