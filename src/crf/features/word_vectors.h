#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "io/container/container.h"

namespace suitei::crf {

/// A direction for each of many words, in a byte for each dimension. Words may share a row.
class WordVectors {
 public:
  /// Reads word2vec or GloVe text, whose commonest words come first, up to `most_rows` distinct
  /// vectors.
  WordVectors(const std::filesystem::path& path, std::string_view encoding, std::size_t most_rows);
  /// The container's blob must outlive this.
  explicit WordVectors(const io::Container& container);
  WordVectors(const WordVectors&) = delete;
  WordVectors& operator=(const WordVectors&) = delete;
  ~WordVectors() = default;
  void save(io::ContainerWriter& writer) const;

  /// How many values a known word has: one for each dimension, and a last that says it is known.
  [[nodiscard]] std::size_t width() const { return dimensions_ + 1; }
  /// The attribute that holds one of the values.
  [[nodiscard]] std::string attribute(std::size_t index) const;
  [[nodiscard]] static bool is_attribute(std::string_view name) {
    return name.starts_with("vector[");
  }

  /// Writes the width() values of the word, or else of its lower case. False if it has none.
  bool write(std::string_view word, std::span<double> values) const;

 private:
  void add(std::string_view word, std::span<const double> vector);

  std::size_t dimensions_ = 0;
  StringIndex words_;
  std::span<const std::uint32_t> rows_;
  std::span<const char> codes_;

  // What those view, unless it is a file.
  StringTable own_words_;
  std::vector<std::uint32_t> own_rows_;
  StringTable distinct_rows_;
};

}  // namespace suitei::crf
