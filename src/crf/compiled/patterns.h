#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "crf/compiled/text_key.h"
#include "crf/features/rules.h"

namespace suitei::crf {

/// The tokens that the words at one position add scores to: those from which the position lies at
/// an offset from `first` to `last`. Its rows of scores are in the order of the tokens.
struct Window {
  int first = 0;
  int last = 0;

  [[nodiscard]] std::size_t rows() const { return last - first + 1; }
  [[nodiscard]] std::size_t row_of(int offset) const { return last - offset; }
};

/// What several rules read, each at its own offset. U05:%x[-1,0]/%x[0,0] and U06:%x[0,0]/%x[1,0]
/// both read a word, a slash and the next word, so one look-up of "New/York" serves both.
struct Pattern {
  /// A view of the word `distance` tokens after the pattern's first, and the fixed text after it.
  struct Step {
    std::uint32_t view = 0;
    int distance = 0;
    TextKey literal = {};

    bool operator==(const Step&) const = default;
  };

  std::vector<Step> steps;
  Window window;
};

/// A rule's attributes are its prefix, followed by the text of its pattern at this offset.
struct PatternUse {
  std::string_view prefix;
  std::size_t pattern = 0;
  int offset = 0;
};

/// What the rules need of the words in one column.
struct ColumnPatterns {
  std::size_t column = 0;
  std::vector<std::uint32_t> views = {};
  /// Those views that patterns of several words read.
  std::vector<std::uint32_t> joined_views = {};
  /// The patterns that read one word of this column and nothing else, and a window for them all.
  std::vector<std::size_t> patterns = {};
  Window window = {};
};

/// A template's rules, grouped by what they read.
struct Patterns {
  /// Nothing if there are very many rules, or one reads a fixed or distant position. `rules` must
  /// outlive the result.
  [[nodiscard]] static std::optional<Patterns> of(const TemplateRules& rules);

  std::vector<Pattern> all;
  /// By rule.
  std::vector<PatternUse> uses;
  std::vector<ColumnPatterns> columns;
  /// The patterns that read several words.
  std::vector<std::size_t> joined;
  /// The farthest that a rule reads from its token.
  int reach = 0;
};

}  // namespace suitei::crf
