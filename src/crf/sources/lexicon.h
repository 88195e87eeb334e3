#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "crf/features/feature_source.h"

namespace suitei::crf {

/// Names, each with a type. A name matches whole tokens, whatever their case, their width and the
/// spaces between them, so one list serves any way of splitting the text. Each token of a match
/// gets attributes that give the type and its place in the name.
class Lexicon final : public FeatureSource {
 public:
  /// Reads files in the layouts of text/word_list.h. A name without a type takes the file's name.
  Lexicon(std::span<const std::string> paths, std::string_view encoding);
  explicit Lexicon(const io::Container& container);

  [[nodiscard]] std::string_view name() const override { return "lexicon"; }
  [[nodiscard]] const std::vector<std::string>& types() const { return types_; }
  /// The attribute of a token whose place in a name is B, I, E or S.
  [[nodiscard]] static std::string attribute(char place, std::string_view type);
  void save(io::ContainerWriter& writer) const override;
  void add_attributes(const Sequence& sequence, Sequence& out) const override;
  void review(const TrainingText& text, std::vector<Warning>& warnings) const override;
  [[nodiscard]] bool depends_on_labels() const override { return true; }
  [[nodiscard]] Jackknifed jackknife(const TrainingText& text,
                                     std::vector<Warning>& warnings) const override;

 private:
  struct Match {
    Range tokens;
    std::size_t entry;
  };
  /// One of the files that it was read from.
  struct File {
    std::string name;
    /// How its first entry was read, to show in a message.
    std::string example;
    std::vector<bool> has_entry;
  };

  /// The longest name from each token, unless it lies inside an earlier one.
  [[nodiscard]] std::vector<Match> find_matches(const Sequence& sequence) const;
  /// A name that has several types is several entries, side by side.
  [[nodiscard]] std::size_t size() const { return type_ids_.size(); }
  /// Its append_name_key().
  [[nodiscard]] std::string_view key(std::size_t entry) const {
    return {keys_.data() + starts_[entry], starts_[entry + 1] - starts_[entry]};
  }
  /// Those of `entries` that start with `prefix`.
  [[nodiscard]] Range narrow(Range entries, std::string_view prefix) const;
  /// The first entry with this key.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view key) const;

  std::vector<std::string> types_;
  /// Ascending keys, end to end.
  std::span<const char> keys_;
  std::span<const std::uint32_t> starts_;
  std::span<const std::uint16_t> type_ids_;
  /// What those three view.
  std::shared_ptr<const void> storage_;
  /// Both are empty if it came with a model.
  std::vector<File> files_;
  std::vector<Warning> reading_warnings_;
  /// In a jackknifed copy: the ascending first entries of the names that it passes over.
  std::vector<std::size_t> hidden_;
};

}  // namespace suitei::crf
