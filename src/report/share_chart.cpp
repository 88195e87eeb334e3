#include "report/share_chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/escape.h"

namespace suitei::report {
namespace {

/// Runs from 1 - steps * step, drawn at pixel `from`, to 1, drawn at pixel `to`.
struct ShareAxis {
  ShareAxis(double lowest, double first_pixel, double last_pixel)
      : from(first_pixel), to(last_pixel) {
    for (const double size : {0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002}) {
      if (1 - lowest <= 6 * size) step = size;
    }
    steps = std::max(1, static_cast<int>(std::ceil((1 - lowest) / step - 1e-9)));
  }

  [[nodiscard]] double pixel(double share) const {
    return to - (1 - share) / (steps * step) * (to - from);
  }

  double from;
  double to;
  double step = 0.2;
  int steps = 1;
};

std::string draw_share_grid(const ShareAxis& x, const ShareAxis& y) {
  std::string svg;
  for (int i = 0; i <= x.steps; ++i) {
    const double share = 1 - i * x.step;
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}">{4:.3g}%</text>)",
        x.pixel(share), y.from, y.to, y.from + 18, 100 * share);
  }
  for (int i = 0; i <= y.steps; ++i) {
    const double share = 1 - i * y.step;
    svg += fmt::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                       R"(<text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4:.3g}%</text>)",
                       y.pixel(share), x.from, x.to, x.from - 7, 100 * share);
  }
  return svg;
}

}  // namespace

std::string draw_share_chart(const ShareChart& chart) {
  double lowest_x = 1;
  double lowest_y = 1;
  for (const ShareChart::Point& point : chart.points) {
    lowest_x = std::min(lowest_x, point.x);
    lowest_y = std::min(lowest_y, point.y);
  }
  if (chart.has_diagonal) lowest_x = lowest_y = std::min(lowest_x, lowest_y);
  const ShareAxis x(lowest_x, 66, 456);
  const ShareAxis y(lowest_y, 292, 12);

  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 480 340" text-anchor="middle" role="img" aria-label="{1} by {0}">{2})"
      R"(<text x="261" y="334">{0}</text>)"
      R"svg(<text transform="translate(13 152) rotate(-90)">{1}</text>)svg",
      escape_markup(chart.x_title), escape_markup(chart.y_title), draw_share_grid(x, y));
  if (chart.has_diagonal) {
    svg += fmt::format(R"(<path class="ideal" d="M{} {}L{} {}"/>)", x.from, y.from, x.to, y.to);
  }
  std::string corners;
  std::string marks;
  for (const ShareChart::Point& point : chart.points) {
    corners += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
    marks += fmt::format(
        R"(<circle class="point" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}</title></circle>)",
        x.pixel(point.x), y.pixel(point.y), chart.points.size() > 30 ? 1.5 : 3.5,
        escape_markup(point.note));
  }
  return fmt::format(R"({}<polyline class="curve" points="{}"/>{}</svg>)", svg, corners, marks);
}

}  // namespace suitei::report
