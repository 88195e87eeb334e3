#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"
#include "base/team.h"
#include "crf/analyser/characters.h"
#include "suitei/warning.h"

namespace suitei::crf {

/// Words that the user adds to an analyser, and the labels and fields that go with them.
class UserDictionary {
 public:
  /// `labels` are the model's. See with_user_dictionary() for the file.
  UserDictionary(const std::filesystem::path& path, std::string_view encoding,
                 std::span<const std::string> labels,
                 const std::function<void(const Warning&)>& on_warning);

  /// One line of the file.
  struct Row {
    static constexpr std::uint32_t no_label = UINT32_MAX;

    /// The word's next row, or 0.
    std::uint32_t next = 0;
    std::uint32_t label = no_label;
    /// What a row of MeCab's may give.
    std::optional<std::int16_t> cost = {};
    std::optional<std::uint16_t> left_id = {};
    std::optional<std::uint16_t> right_id = {};
    Range fields = {};
  };

  struct Match {
    Range characters;
    std::uint32_t first_row = 0;
  };

  /// The user's words in a text that was cut into `words` without them: the leftmost and longest
  /// that break none of those apart. `is_known(i)` says whether word i is more than a guess.
  [[nodiscard]] std::vector<Match> find(const Characters& text, std::span<const Extent> words,
                                        const std::function<bool(std::size_t)>& is_known) const;

  /// 0 if it lacks the word.
  [[nodiscard]] std::uint32_t first_row(std::string_view word) const;
  [[nodiscard]] const Row& row(std::uint32_t index) const { return rows_[index]; }
  [[nodiscard]] std::string_view fields(const Row& row) const {
    return std::string_view(fields_).substr(row.fields.begin, row.fields.size());
  }
  /// Those of the word's first row of MeCab's with this label, or else of its first; or none.
  [[nodiscard]] std::string_view fields(std::string_view word, std::string_view label) const;

 private:
  [[nodiscard]] std::uint32_t first_row(std::span<const std::uint32_t> codes) const;

  /// Each word's character codes, as bytes.
  StringTable words_;
  /// By word: its first row and its last.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ends_;
  /// By the low bits of a character's code: the most characters of a word that starts with it.
  std::vector<std::uint16_t> longest_ = std::vector<std::uint16_t>(1U << 16U);
  std::vector<Row> rows_ = {{}};
  std::string fields_;
};

}  // namespace suitei::crf
