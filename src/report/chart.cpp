#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <set>

#include "base/text.h"
#include "io/table/times.h"
#include "report/document.h"

namespace suitei::report {
namespace {

constexpr double panel_height = 340;
constexpr double margin_left = 72;
constexpr double margin_right = 20;
constexpr double margin_top = 52;
constexpr double margin_bottom = 48;
constexpr double frame_height = panel_height - margin_top - margin_bottom;
constexpr double legend_line = 22;

// Shortened to about `room` pixels.
std::string chart_text(double x, double y, std::string_view style, std::string_view text,
                       double room = 200) {
  const bool is_wide =
      std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) >= 0xE3; });
  return fmt::format(
      "<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style,
      escape_markup(printable(text, static_cast<std::size_t>(room / (is_wide ? 11 : 6.5)))));
}

struct Tick {
  double value;
  std::string label;
};

// At multiples of 1, 2 or 5 times a power of ten, with just the digits that tell them apart.
std::vector<Tick> choose_ticks(const Extent& extent, double most) {
  const double least_step = (extent.to - extent.from) / most;
  const double power = std::floor(std::log10(least_step));
  double step = std::pow(10.0, power);
  step *= least_step > 5 * step ? 10 : (least_step > 2 * step ? 5 : 2);
  const double size = std::floor(std::log10(std::max(-extent.from, extent.to)));
  std::vector<Tick> ticks;
  if (!std::isfinite(size - power)) return ticks;
  const int digits = std::clamp(static_cast<int>(size - power) + 1, size < 6 ? 6 : 1, 15);
  for (int index = 0; index <= most; ++index) {
    const double value = (std::ceil(extent.from / step) + index) * step + 0.0;
    if (value <= extent.to) ticks.push_back({value, fmt::format("{:.{}g}", value, digits)});
  }
  return ticks;
}

// At whole years, months, days, hours, minutes or seconds.
std::vector<Tick> choose_time_ticks(const Extent& extent, double unit, double most) {
  constexpr double day = io::seconds_per_day;
  constexpr double month = 30.44 * day;
  const double from = extent.from * unit;
  const double least_step = (extent.to * unit - from) / most;
  if (!(least_step > 0.5 && std::abs(from) + least_step < 2e10)) return choose_ticks(extent, most);
  std::vector<Tick> ticks;
  const auto add = [&](double seconds, const char* format) {
    if (seconds >= from && seconds <= extent.to * unit)
      ticks.push_back({seconds / unit, io::format_time(seconds, format)});
  };
  if (least_step <= 14 * day) {
    static constexpr std::array<double, 15> steps = {
        1, 5, 15, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, day, 2 * day, 7 * day, 14 * day};
    const double step = *std::ranges::lower_bound(steps, least_step);
    for (int index = 0; index <= most; ++index) {
      const double seconds = (std::ceil(from / step) + index) * step;
      add(seconds, std::fmod(seconds, day) == 0 ? "%F" : (step < 60 ? "%T" : "%R"));
    }
    return ticks;
  }
  static constexpr std::array<int, 13> steps = {1,   2,   3,   6,    12,   24,   60,
                                                120, 240, 600, 1200, 2400, 12000};
  const int step = *std::ranges::lower_bound(steps, least_step / month, {},
                                             [](int months) { return 1.0 * months; });
  const int first = (1970 * 12 + static_cast<int>(from / month) - 2) / step * step;
  for (int index = 0; index <= most + 4; ++index) {
    const int months = first + index * step;
    const std::chrono::sys_days date = std::chrono::year(months / 12) / (months % 12 + 1) / 1;
    add(static_cast<double>(date.time_since_epoch().count()) * day, step < 12 ? "%Y-%m" : "%Y");
  }
  return ticks;
}

// Draws marks in a frame whose top left corner is the origin.
class Plane {
 public:
  Plane(Extent x, Extent y, double width, double height)
      : x_(x), y_(y), width_(width), height_(height) {}

  [[nodiscard]] double across(double x) const { return place(x, x_) * width_; }
  [[nodiscard]] double down(double y) const { return (1 - place(y, y_)) * height_; }

  [[nodiscard]] std::string draw(const Mark& mark) const {
    const std::string path = trace(mark);
    if (path.empty()) return {};
    if (mark.shape == Mark::Shape::band)
      return fmt::format("<path fill=\"{}\" d=\"{}\"/>\n", mark.colour, path);
    std::string_view style = R"(stroke-width="1.8" stroke-linejoin="round")";
    if (mark.shape == Mark::Shape::dashed_line)
      style = R"(stroke-width="1.4" stroke-dasharray="5 4")";
    if (mark.shape == Mark::Shape::points) {
      style = mark.x.size() > 150
                  ? R"(stroke-width="3.5" stroke-linecap="round" stroke-opacity="0.5")"
                  : R"(stroke-width="6" stroke-linecap="round")";
    }
    std::string svg =
        fmt::format("<path fill=\"none\" stroke=\"{}\" {} d=\"{}\"/>\n", mark.colour, style, path);
    for (std::size_t at = 0; at < mark.names.size(); ++at) {
      if (!std::isfinite(mark.x[at] + mark.y[at])) continue;
      const bool on_left = across(mark.x[at]) > width_ / 2;
      svg += chart_text(across(mark.x[at]) + (on_left ? -6 : 6), down(mark.y[at]) + 4,
                        on_left ? R"(text-anchor="end")" : "", mark.names[at]);
    }
    return svg;
  }

 private:
  // Far-off values are held near the frame, where renderers still clip them correctly.
  static double place(double value, const Extent& extent) {
    return std::clamp((value - extent.from) / (extent.to - extent.from), -20.0, 20.0);
  }

  [[nodiscard]] std::string trace(const Mark& mark) const {
    const bool is_band = mark.shape == Mark::Shape::band;
    std::string path;
    const auto add = [&](char command, double x, double y) {
      path += fmt::format("{}{:.1f} {:.1f}", command, across(x), down(y));
    };
    std::size_t start = 0;
    for (std::size_t at = 0; at <= mark.x.size(); ++at) {
      if (at < mark.x.size() &&
          std::isfinite(mark.x[at] + mark.y[at] + (is_band ? mark.y_upper[at] : 0))) {
        const bool is_point = mark.shape == Mark::Shape::points;
        add(is_point || at == start ? 'M' : 'L', mark.x[at], mark.y[at]);
        if (is_point) path += "h.01";
        continue;
      }
      for (std::size_t back = at; is_band && back-- > start;)
        add('L', mark.x[back], mark.y_upper[back]);
      start = at + 1;
    }
    return path;
  }

  Extent x_;
  Extent y_;
  double width_;
  double height_;
};

std::string draw_panel(const Panel& panel, double width) {
  const Plane plane(panel.x, panel.y, width, frame_height);
  std::string svg =
      chart_text(0, -26, R"(font-size="14" font-weight="bold")", panel.title, width * 0.8) +
      chart_text(0, -9, R"(fill="#555")", panel.note, width);
  std::string grid;
  std::vector<Tick> ticks;
  for (const std::string& name : panel.x_names)
    ticks.push_back({static_cast<double>(ticks.size()), name});
  if (ticks.empty()) {
    ticks = panel.x_seconds > 0 ? choose_time_ticks(panel.x, panel.x_seconds, width / 70)
                                : choose_ticks(panel.x, width / 55);
  }
  for (const Tick& tick : ticks) {
    grid += fmt::format("M{:.1f} 0V{}", plane.across(tick.value), frame_height);
    svg += chart_text(plane.across(tick.value), frame_height + 16,
                      R"(text-anchor="middle" font-size="11")", tick.label);
  }
  for (const Tick& tick : choose_ticks(panel.y, 7)) {
    grid += fmt::format("M0 {:.1f}H{}", plane.down(tick.value), width);
    svg += chart_text(-6, plane.down(tick.value) + 4, R"(text-anchor="end" font-size="11")",
                      tick.label);
  }
  svg += chart_text(width / 2, frame_height + 36, R"(text-anchor="middle")", panel.x_label, width);
  svg +=
      chart_text(-frame_height / 2, 16 - margin_left,
                 R"x(text-anchor="middle" transform="rotate(-90)")x", panel.y_label, frame_height);
  // A nested svg element clips without an id, which could clash in a notebook.
  svg += fmt::format("<path stroke=\"#e8e8e8\" d=\"{}\"/>\n<svg width=\"{}\" height=\"{}\">\n",
                     grid, width, frame_height);
  for (const Mark& mark : panel.marks) svg += plane.draw(mark);
  return svg +
         fmt::format("</svg>\n<rect width=\"{}\" height=\"{}\" fill=\"none\" stroke=\"#999\"/>\n",
                     width, frame_height);
}

// Advances `top` past the legend.
std::string draw_legend(std::span<const Panel> panels, double width, double& top) {
  std::string svg;
  std::set<std::string> shown = {""};
  double left = margin_left;
  for (const Panel& panel : panels) {
    for (const Mark& mark : panel.marks) {
      if (!shown.insert(mark.label).second) continue;
      const double length =
          50 + 6.3 * static_cast<double>(std::min<std::size_t>(mark.label.size(), 45));
      if (left + length > width) {
        left = margin_left;
        top += legend_line;
      }
      Mark swatch{mark.shape, mark.colour, {}, {0, 1}, {0.5, 0.5}, {1, 1}};
      if (mark.shape == Mark::Shape::band) swatch.y = {0, 0};
      if (mark.shape == Mark::Shape::points) swatch.x = {0.5};
      svg += fmt::format("<g transform=\"translate({:.1f} {})\">\n{}{}</g>\n", left, top + 4,
                         Plane({0, 1}, {0, 1}, 22, 12).draw(swatch),
                         chart_text(28, 10, "", mark.label, 290));
      left += length;
    }
  }
  top += legend_line + 6;
  return svg;
}

}  // namespace

void Extent::cover(std::span<const double> values) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    from = std::min(from, value);
    to = std::max(to, value);
  }
}

Extent Extent::padded(double share) const {
  if (from > to) return {0, 1};
  const bool is_flat = to - from <= 1e-14 * std::abs(to);
  const double margin =
      is_flat ? std::max(std::abs(to) / 10, to == 0 ? 1.0 : 0.0) : share * (to - from);
  return {from - margin, to + margin};
}

std::vector<double> Extent::steps(std::size_t count) const {
  std::vector<double> values(count);
  for (std::size_t at = 0; at < count; ++at) {
    values[at] = std::lerp(from, to, static_cast<double>(at) / static_cast<double>(count - 1));
  }
  return values;
}

std::string draw_chart(std::string_view title, std::span<const Panel> panels, std::size_t columns) {
  const double panel_width = columns == 1 ? 640 : 400;
  const double width = panel_width * static_cast<double>(columns);
  std::string body;
  double height = 0;
  for (std::size_t index = 0; index < panels.size(); ++index) {
    if (index % columns == 0) height += panel_height;
    body += fmt::format("<g transform=\"translate({} {})\">\n{}</g>\n",
                        static_cast<double>(index % columns) * panel_width + margin_left,
                        height - panel_height + margin_top,
                        draw_panel(panels[index], panel_width - margin_left - margin_right));
  }
  body += draw_legend(panels, width, height);
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif" font-size="12" fill="#222" role="img">)"
      "\n<title>{2}</title>\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n{3}</svg>\n",
      width, height, escape_markup(title), body);
}

}  // namespace suitei::report
