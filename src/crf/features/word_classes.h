#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/features/word_table.h"

namespace suitei::crf {

/// What is learnt from the training labels is jackknifed: each of so many parts of the data sees
/// only what the others teach, as new text will. Otherwise the model would trust it blindly.
inline constexpr std::size_t jackknife_parts = 10;

/// The same for any case, width and spacing of the words. It is part of the model format.
[[nodiscard]] std::uint32_t entity_hash(std::string_view words);

/// How often each word has each label in each part of the training data, and which entities occur.
/// Counts add up over shards.
class LabelCounts {
 public:
  LabelCounts() = default;
  explicit LabelCounts(const io::Container& container);
  void save(io::ContainerWriter& writer) const;

  void add(std::string_view word, std::string_view label, std::size_t part,
           std::uint32_t count = 1);
  void add_entities(std::span<const std::uint32_t> hashes);
  void add(const LabelCounts& other);

  /// Ascending.
  [[nodiscard]] const std::vector<std::uint32_t>& entities() const { return entities_; }

  /// Each word's ambiguity class, such as "NN|VB", without the counts of one part or with them all.
  [[nodiscard]] WordTable classes(std::optional<std::size_t> without = {}) const;

 private:
  /// A word, a tab and a label.
  StringTable pairs_;
  /// By pair: the word's size, and then a count for each part.
  std::vector<std::uint32_t> cells_;
  std::vector<std::uint32_t> entities_;
  static constexpr std::size_t row_size = 1 + jackknife_parts;
};

}  // namespace suitei::crf
