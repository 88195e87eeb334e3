#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "suitei/crf/reader.h"

namespace suitei::crf {

/// Labelled files, each to be read once. How text is cut depends on all of its spans, so annotated
/// text can be read ahead and held.
class TrainingFiles {
 public:
  /// `paths` must outlive this.
  TrainingFiles(std::span<const std::filesystem::path> paths, ReadOptions options)
      : paths_(paths), options_(std::move(options)), held_(paths.size()) {}

  /// Reads the files that hold text, and returns `features` with a tokeniser fitted to them.
  [[nodiscard]] FeatureTemplate fit_to_text(const FeatureTemplate& features);
  /// What that read, until the first reader is made.
  [[nodiscard]] std::span<const Document> documents() const { return documents_; }

  [[nodiscard]] SequenceReader reader(std::size_t file, const FeatureTemplate& features);

  /// As crf::read_into(). Each batch is shown to `on_batch` before it is added.
  void read_into(Corpus& corpus, const std::function<void(const SequenceBatch&)>& on_batch = {});

 private:
  std::span<const std::filesystem::path> paths_;
  ReadOptions options_;
  std::vector<Document> documents_;
  /// By file: its part of `documents_`, if it was read ahead.
  std::vector<std::optional<Extent>> held_;
};

}  // namespace suitei::crf
