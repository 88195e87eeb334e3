#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "crf/features/feature_source.h"

namespace suitei::crf {

/// A short text for each of many words, such as its cluster.
class WordTable {
 public:
  WordTable() = default;
  WordTable(const io::Container& container, const std::string& name);
  void save(io::ContainerWriter& writer, const std::string& name) const;

  /// Does nothing for a word that is there already.
  void add(std::string_view word, std::string_view value);
  void add_missing(const WordTable& other);

  [[nodiscard]] std::optional<std::string_view> find(std::string_view word) const;
  [[nodiscard]] std::size_t size() const { return words_.size(); }

 private:
  StringTable words_;
  StringTable values_;
  std::vector<std::uint32_t> value_ids_;
};

/// Warns unless a source that was read from `file` knows some word of the text. One that came with
/// a model has no file.
void review_known_words(const std::string& file, const TrainingText& text,
                        const std::function<bool(std::string_view)>& knows,
                        std::vector<Warning>& warnings);

/// Brown clusters. The attributes are the first 4, 6, 10 and 20 bits of the paths of nearby words.
class WordClusters final : public FeatureSource {
 public:
  /// Reads a path of 0s and 1s, a word and perhaps a count on each line.
  WordClusters(const std::filesystem::path& path, std::string_view encoding);
  explicit WordClusters(const io::Container& container) : paths_(container, "clusters") {}

  [[nodiscard]] std::string_view name() const override { return "clusters"; }
  void save(io::ContainerWriter& writer) const override { paths_.save(writer, "clusters"); }
  void add_rules(TemplateRules& rules, const BuiltinVariant& variant,
                 std::size_t source) const override;
  [[nodiscard]] std::string_view look_up(std::string_view word, int bits) const override;
  void review(const TrainingText& text, std::vector<Warning>& warnings) const override;

 private:
  std::string file_name_;
  WordTable paths_;
};

}  // namespace suitei::crf
