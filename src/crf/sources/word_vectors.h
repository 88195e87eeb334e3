#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "crf/features/feature_source.h"
#include "io/bytes/blob.h"

namespace suitei::crf {

/// A direction for each of many words, in a byte for each dimension. Words may share a row.
class WordVectors final : public FeatureSource {
 public:
  /// Reads word2vec or GloVe text, whose commonest words come first, up to `most_rows` distinct
  /// vectors.
  WordVectors(const std::filesystem::path& path, std::string_view encoding, std::size_t most_rows);
  explicit WordVectors(const io::Container& container);
  WordVectors(const WordVectors&) = delete;
  WordVectors& operator=(const WordVectors&) = delete;
  ~WordVectors() override = default;

  [[nodiscard]] std::string_view name() const override { return "vectors"; }
  void save(io::ContainerWriter& writer) const override;

  /// A column for each dimension, and a last that is 1 if the word, or its lower case, is known.
  [[nodiscard]] std::size_t dense_width() const override { return dimensions_ + 1; }
  [[nodiscard]] std::string dense_attribute(std::size_t column) const override;
  void write_rows(const Sequence& sequence, float* rows, std::size_t stride) const override;
  void review(const TrainingText& text, std::vector<Warning>& warnings) const override;

 private:
  /// The id of the word, or else of its lower case, or StringIndex::absent.
  [[nodiscard]] std::uint32_t find(std::string_view word) const;
  void add(std::string_view word, std::span<const double> vector);

  /// Empty if it came with a model.
  std::string file_name_;
  std::size_t dimensions_ = 0;
  StringIndex words_;
  std::span<const std::uint32_t> rows_;
  std::span<const char> codes_;

  // What those view: a model file, or the three after it.
  io::Blob file_;
  StringTable own_words_;
  std::vector<std::uint32_t> own_rows_;
  StringTable distinct_rows_;
};

}  // namespace suitei::crf
