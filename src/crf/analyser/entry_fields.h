#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "crf/text/dictionary_file.h"

/// What the comma-separated fields of a dictionary's entry say.
namespace suitei::crf {

/// A dictionary does not name its fields, but each family of them has its own number of fields.
struct FieldLayout {
  static constexpr std::size_t absent = SIZE_MAX;

  [[nodiscard]] static FieldLayout of_width(std::size_t width);

  std::size_t width = 0;
  /// How many of the first fields make the part of speech, and how many with the conjugation.
  std::size_t part_of_speech = 1;
  std::size_t grammar = 1;
  std::size_t lemma = absent;
  std::size_t reading = absent;
};

/// As written, with the commas between them; all if there are fewer.
[[nodiscard]] std::string_view first_fields(std::string_view fields, std::size_t count);
[[nodiscard]] std::size_t count_fields(std::string_view fields);
/// Without its quotes. Empty if it is "*" or there is none.
[[nodiscard]] std::string field_at(std::string_view fields, std::size_t index);

/// The fields apart from "*", with `separator` between them.
[[nodiscard]] std::string label_from_fields(std::string_view fields, char separator = '-');

/// Finds the labels that a dictionary's tags stand for.
class LabelMatcher {
 public:
  explicit LabelMatcher(std::span<const std::string> labels);

  /// The longest label that has_label() finds in the first fields of an entry.
  [[nodiscard]] std::optional<std::uint32_t> label_of(std::string_view grammar);
  /// That for a row of MeCab's, and for a list the label of the same name.
  [[nodiscard]] std::optional<std::uint32_t> label_of(const DictionaryEntry& entry);

 private:
  StringTable labels_;
  StringTable grammars_;
  std::vector<std::optional<std::uint32_t>> answers_;
};

}  // namespace suitei::crf
