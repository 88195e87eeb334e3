#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/cells.h"

/// What a whole column means, whether it comes from a file or from memory.
namespace suitei::io {

/// A logical column counts 0 and 1, and a time counts its unit since 1970.
enum class ColumnType : std::uint8_t { unknown, number, text, logical, days, seconds };

/// Zero for what is not a time.
[[nodiscard]] double seconds_in_unit(ColumnType type);

/// For messages: "numbers", "times" and so on.
[[nodiscard]] std::string_view content_of(ColumnType type);

struct ColumnSketch {
  ColumnType type = ColumnType::unknown;
  /// The declared order of categories, or how false and true are spelled.
  std::vector<std::string> levels{};
  /// Whether its numbers all look like 19580329.
  bool has_compact_dates = false;
};

/// From some of the cells. Numbers with a few stray words are numbers, so that reading them
/// reports the words. Written times count days.
[[nodiscard]] ColumnSketch sketch_cells(std::span<const std::string> cells,
                                        const CellFormat& format);

/// For strings in memory, which are text unless every one is a truth value, or every one a time.
[[nodiscard]] ColumnSketch sketch_strings(std::span<const std::string> strings);

/// "true" or "false", in any letter case.
[[nodiscard]] std::optional<bool> parse_logical(std::string_view cell);

/// The cell of a column of that type as a number, or NaN if it is missing.
[[nodiscard]] std::optional<double> read_cell(std::string_view cell, ColumnType type,
                                              const CellFormat& format);

}  // namespace suitei::io
