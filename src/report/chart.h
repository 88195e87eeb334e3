#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Scatter and line charts as SVG. Every string is users' text, and is escaped.
namespace suitei::report {

inline constexpr std::string_view data_colour = "#222222";
inline constexpr std::string_view curve_colour = "#0b62a8";
inline constexpr std::string_view mean_band_colour = "#9cc4e6";
inline constexpr std::string_view reference_colour = "#d55e00";

struct Extent {
  double from = std::numeric_limits<double>::infinity();
  double to = -std::numeric_limits<double>::infinity();

  /// Widens it to hold the finite values.
  void cover(std::span<const double> values);

  /// Wider on each side by a share of its length, and never empty.
  [[nodiscard]] Extent padded(double share) const;

  /// At even steps from one end to the other.
  [[nodiscard]] std::vector<double> steps(std::size_t count) const;
};

struct Mark {
  enum class Shape : std::uint8_t { points, line, dashed_line, band };

  Shape shape = Shape::points;
  std::string_view colour;
  /// For the legend, which shows each label once. Empty leaves the mark out of it.
  std::string label;
  /// A value that is not finite makes a gap.
  std::vector<double> x;
  std::vector<double> y;
  /// The other edge of a band.
  std::vector<double> y_upper{};
  /// Written beside the points.
  std::vector<std::string> names{};
};

struct Panel {
  std::string title;
  std::string note;
  std::string x_label;
  std::string y_label;
  Extent x{};
  Extent y{};
  std::vector<Mark> marks{};
  /// If x is a time since 1970, the seconds in its unit.
  double x_seconds = 0;
  /// If x counts categories from 0, their names.
  std::vector<std::string> x_names{};
};

/// The panels row by row, with one legend below.
[[nodiscard]] std::string draw_chart(std::string_view title, std::span<const Panel> panels,
                                     std::size_t columns);

}  // namespace suitei::report
