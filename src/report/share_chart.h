#pragma once

#include <string>
#include <vector>

namespace suitei::report {

/// A curve of one share, from 0 to 1, against another.
struct ShareChart {
  struct Point {
    double x = 0;
    double y = 0;
    /// Shown on hovering over the point.
    std::string note;
  };

  std::string x_title;
  std::string y_title;
  std::vector<Point> points;
  /// Gives both axes one range, and draws the line on which they are equal.
  bool has_diagonal = false;
};

/// An SVG element for a page that styles the classes grid, ideal, curve and point. Each axis ends
/// at 100% and starts just below its lowest point.
[[nodiscard]] std::string draw_share_chart(const ShareChart& chart);

}  // namespace suitei::report
