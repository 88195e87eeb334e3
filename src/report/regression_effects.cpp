#include <fmt/core.h>

#include <algorithm>

#include "report/chart.h"
#include "report/regression_json.h"
#include "report/regression_sections.h"
#include "suitei/error.h"
#include "suitei/regression/effects.h"

namespace suitei::regression {
namespace {

report::Section effects_section(const Effects& effects) {
  const double tail = 50 * (1 - effects.level);
  const std::string rows = describe_rows(effects.given_rows, 0);
  report::Section section{
      {effects.formula, fmt::format("Average effects on {}, over {}", effects.response,
                                    effects.rows == effects.given_rows
                                        ? rows
                                        : fmt::format("{} of {}", effects.rows, rows))},
      {{"predictor", "change", "effect", "sd", figure(tail) + "%", figure(100 - tail) + "%"}},
      {},
      2};
  for (const Effect& effect : effects.effects) {
    section.cells.push_back({effect.predictor, effect.change, figure(effect.estimate),
                             figure(effect.standard_error), figure(effect.lower),
                             figure(effect.upper)});
  }
  return section;
}

report::Panel curve_panel(const Effects& effects, const EffectCurve& curve) {
  using Shape = report::Mark::Shape;
  report::Panel panel{curve.predictor, "Averaged over the rows' other values", curve.predictor,
                      effects.response};
  const std::string band = fmt::format("{:g}% for the average", 100 * effects.level);
  if (curve.levels.empty()) {
    panel.x.cover(curve.x);
    panel.x = panel.x.padded(0);
    panel.marks = {{Shape::band, report::mean_band_colour, band, curve.x, curve.lower, curve.upper},
                   {Shape::line, report::curve_colour, "average prediction", curve.x, curve.mean}};
  }
  for (std::size_t at = 0; at < curve.levels.size(); ++at) {
    const auto centre = static_cast<double>(at);
    const std::vector<double> x = {centre - 0.2, centre + 0.2};
    panel.marks.push_back({Shape::band, report::mean_band_colour, band, x,
                           std::vector(2, curve.lower[at]), std::vector(2, curve.upper[at])});
    panel.marks.push_back({Shape::line, report::curve_colour, "average prediction", x,
                           std::vector(2, curve.mean[at])});
    panel.x = {-0.5, centre + 0.5};
  }
  panel.x_names = curve.levels;
  for (const auto* values : {&curve.mean, &curve.lower, &curve.upper}) panel.y.cover(*values);
  panel.y = panel.y.padded(0.06);
  return panel;
}

}  // namespace

io::Json as_json(const Effects& effects) {
  io::Json json{{"formula", effects.formula},       {"response", effects.response},
                {"level", effects.level},           {"rows", effects.rows},
                {"given_rows", effects.given_rows}, {"effects", io::Json::array()},
                {"curves", io::Json::array()}};
  for (const auto& [predictor, change, estimate, error, lower, upper] : effects.effects) {
    json["effects"].push_back({{"predictor", predictor},
                               {"change", change},
                               {"estimate", estimate},
                               {"standard_error", error},
                               {"lower", lower},
                               {"upper", upper}});
  }
  for (const auto& [predictor, x, levels, mean, lower, upper] : effects.curves) {
    json["curves"].push_back({{"predictor", predictor},
                              {"x", x},
                              {"levels", levels},
                              {"mean", mean},
                              {"lower", lower},
                              {"upper", upper}});
  }
  return json;
}

std::string Effects::to_text() const { return report::as_text({effects_section(*this)}); }
std::string Effects::to_json() const { return io::to_text(as_json(*this)) + '\n'; }

std::string Effects::to_html() const {
  std::vector<report::Section> sections = {effects_section(*this)};
  if (!curves.empty()) sections.push_back({.figure = to_svg()});
  return report::as_html(sections);
}

std::string Effects::to_svg() const {
  if (curves.empty()) throw InvalidArgument("there is no predictor's curve to draw");
  std::vector<report::Panel> panels;
  for (const EffectCurve& curve : curves) panels.push_back(curve_panel(*this, curve));
  return report::draw_chart(formula, panels, std::min<std::size_t>(panels.size(), 2));
}

}  // namespace suitei::regression
