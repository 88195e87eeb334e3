#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "linalg/matrix.h"
#include "regression/bases/layout.h"
#include "regression/data/source.h"

namespace suitei::regression::detail {

/// Rows are expanded this many at a time, so that a few columns fit the first-level cache.
inline constexpr std::size_t slice_rows = 512;

/// Turns chunks of input into the columns of a Layout. Each thread needs its own.
///
///   begin(chunk), perhaps match(layout), then for each slice: load(), perhaps keep(), and
///   expand().
class Expander {
 public:
  /// `positions` gives each input's column in a chunk, if it has one.
  Expander(const Basis& basis, std::vector<std::optional<std::size_t>> positions,
           std::size_t capacity);

  /// Finds the chunk's categories.
  void begin(const Chunk& chunk);
  /// Those of every chunk so far, in order of appearance. Two spellings may give one name twice.
  [[nodiscard]] const Levels& met_levels() const { return met_levels_; }
  /// The layout must be the same each time.
  void match(const Layout& layout);
  /// Whether the layout has one of met_levels().
  [[nodiscard]] bool is_matched(std::size_t variable, std::size_t code) const {
    return matched_[variable][code] >= 0;
  }

  /// Copies the inputs of some rows. Returns whether none is missing or infinite.
  bool load(std::size_t first, std::size_t count);

  /// Narrows the slice to the given rows of it, in rising order.
  void keep(std::span<const std::size_t> rows);

  [[nodiscard]] std::size_t count() const { return rows_.size(); }
  [[nodiscard]] std::size_t chunk_row(std::size_t row) const { return rows_[row]; }
  /// NaN if it is missing.
  [[nodiscard]] double input(std::size_t input, std::size_t row) const {
    return inputs_[input][row];
  }
  [[nodiscard]] const Matrix& inputs() const { return inputs_; }
  /// Whether the row lacks one of the first `inputs` inputs.
  [[nodiscard]] bool is_missing(std::size_t row, std::size_t inputs) const;
  /// The index of the row's category in met_levels(); negative if it is missing.
  [[nodiscard]] std::int32_t code(std::size_t variable, std::size_t row) const {
    return codes_[variable][rows_[row]];
  }
  /// The index of the row's category in the layout; negative if it is missing or not there.
  [[nodiscard]] std::int32_t level(std::size_t variable, std::size_t row) const {
    const std::int32_t met = code(variable, row);
    return met < 0 ? met : matched_[variable][met];
  }

  /// The layout's terms may not have categories, which are never written out.
  void expand(const Layout& layout, Block& block);
  /// Under gaussian, less the offset.
  void expand_responses(const Layout& layout, Block& block);
  /// Needs a basis that has one. Valid until the next call that expands.
  [[nodiscard]] ConstWideRun offset();

 private:
  struct Dictionary {
    struct Hash {
      using is_transparent = void;
      std::size_t operator()(std::string_view word) const {
        return boost::hash<std::string_view>()(word);
      }
    };
    boost::unordered_flat_map<std::string, std::int32_t, Hash, std::equal_to<>> words;
    boost::unordered_flat_map<double, std::int32_t> numbers;
  };

  /// Each row's index among `levels`, or -1 if it is missing.
  void encode(const ColumnView& column, Dictionary& known, std::vector<std::string>& levels,
              std::vector<std::int32_t>& codes) const;
  void derive(std::size_t input);
  void compute_categories(std::size_t variable);
  [[nodiscard]] ColumnView column_of(std::size_t input) const;
  void write_value(const Variable& variable, Block& block, std::size_t column) const;
  void write(std::size_t variable, Block& block, std::size_t first);

  const Basis* basis_;
  std::vector<std::optional<std::size_t>> positions_;
  const Chunk* chunk_ = nullptr;
  Matrix inputs_;
  std::vector<std::size_t> rows_;
  Levels met_levels_;
  std::vector<Dictionary> dictionaries_;
  /// For each variable: each row's index among the met levels, and theirs in the layout.
  std::vector<std::vector<std::int32_t>> codes_;
  std::vector<std::vector<std::int32_t>> matched_;
  /// The chunk's values of each derived input.
  std::vector<std::vector<double>> derived_;
  /// The chunk's rows that a computed category has no level for; empty if there are none.
  std::vector<bool> unclassified_;
  Block argument_;
  Block factor_{0, 0};
};

/// Positions for chunks whose columns are the first `count` inputs of `basis`.
[[nodiscard]] std::vector<std::optional<std::size_t>> leading_positions(const Basis& basis,
                                                                        std::size_t count);

}  // namespace suitei::regression::detail
