#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "crf/sources/word_table.h"

namespace suitei::crf {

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

  [[nodiscard]] bool has_words() const { return pairs_.size() > 0; }
  /// The ascending entity_hash() of each.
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

/// The labels that each word had in training, as attributes of the tokens around it.
class WordClasses final : public FeatureSource {
 public:
  explicit WordClasses(WordTable classes = {}) : classes_(std::move(classes)) {}
  explicit WordClasses(const io::Container& container) : classes_(container, "classes") {}

  [[nodiscard]] std::string_view name() const override { return "classes"; }
  void save(io::ContainerWriter& writer) const override { classes_.save(writer, "classes"); }
  void add_rules(TemplateRules& rules, const BuiltinVariant& variant,
                 std::size_t source) const override;
  [[nodiscard]] std::string_view look_up(std::string_view word, int detail) const override;
  [[nodiscard]] bool depends_on_labels() const override { return true; }
  [[nodiscard]] Jackknifed jackknife(const TrainingText& text,
                                     std::vector<Warning>& warnings) const override;

 private:
  WordTable classes_;
};

}  // namespace suitei::crf
