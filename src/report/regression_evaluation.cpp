#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "report/chart.h"
#include "report/regression_json.h"
#include "report/regression_sections.h"
#include "suitei/regression/evaluation.h"

namespace suitei::regression {
namespace {

report::Section scores_section(const Evaluation& scores) {
  report::Section section{
      {scores.formula, "Scored " + describe_rows(scores.rows, scores.dropped_rows)},
      {{"score", "value"}},
      {}};
  const auto add = [&](std::string name, double value) {
    if (!std::isnan(value)) section.cells.push_back({std::move(name), figure(value, 4)});
  };
  add("RMSE", scores.rmse);
  add("log score", scores.log_score);
  add(fmt::format("coverage of {:g}% intervals", 100 * scores.level), scores.coverage);
  add("AUC", scores.auc);
  add("Brier score", scores.brier);
  add("calibration error", scores.calibration_error);
  return section;
}

std::vector<report::Panel> score_panels(const Evaluation& scores) {
  using Shape = report::Mark::Shape;
  report::Mark means{Shape::points, report::data_colour, "a tenth of the rows", {}, {}};
  report::Mark coverages = means;
  for (const PredictionBin& bin : scores.bins) {
    means.x.push_back(bin.predicted);
    means.y.push_back(bin.observed);
    coverages.y.push_back(bin.coverage);
  }
  coverages.x = means.x;
  const auto reference = [](report::Extent x, report::Extent y) {
    return report::Mark{
        Shape::dashed_line, report::reference_colour, "", {x.from, x.to}, {y.from, y.to}};
  };
  report::Extent both;
  both.cover(means.x);
  both.cover(means.y);
  both = both.padded(0.06);
  std::vector<report::Panel> panels = {{"Calibration",
                                        "Right predictions lie on the line",
                                        "mean predicted",
                                        "mean observed",
                                        both,
                                        both,
                                        {reference(both, both), means}}};
  const report::Extent unit{0, 1};
  if (!std::isnan(scores.auc)) {
    panels.push_back({"ROC curve",
                      "Chance lies on the line",
                      "false positive rate",
                      "true positive rate",
                      unit.padded(0.02),
                      unit.padded(0.02),
                      {reference(unit, unit),
                       {Shape::line, report::curve_colour, "", scores.false_positive_rates,
                        scores.true_positive_rates}}});
  } else if (!std::isnan(scores.coverage)) {
    report::Extent down{2 * scores.level - 1, 1};
    down.cover(coverages.y);
    panels.push_back({"Coverage",
                      "Right intervals lie on the line",
                      "mean predicted",
                      "share within the interval",
                      both,
                      down.padded(0.06),
                      {reference(both, {scores.level, scores.level}), coverages}});
  }
  return panels;
}

}  // namespace

io::Json as_json(const Evaluation& scores) {
  io::Json bins = io::Json::array();
  for (const auto& [observations, predicted, observed, coverage] : scores.bins) {
    bins.push_back({{"observations", observations},
                    {"predicted", predicted},
                    {"observed", observed},
                    {"coverage", coverage}});
  }
  return {{"formula", scores.formula},
          {"family", suitei::to_string(scores.family)},
          {"level", scores.level},
          {"rows", scores.rows},
          {"dropped_rows", scores.dropped_rows},
          {"rmse", scores.rmse},
          {"log_score", scores.log_score},
          {"coverage", scores.coverage},
          {"auc", scores.auc},
          {"brier", scores.brier},
          {"calibration_error", scores.calibration_error},
          {"bins", bins},
          {"warnings", as_json(scores.warnings)}};
}

std::string Evaluation::to_text() const { return report::as_text({scores_section(*this)}); }
std::string Evaluation::to_json() const { return io::to_text(as_json(*this)) + '\n'; }

std::string Evaluation::to_html() const {
  const std::vector<report::Panel> panels = score_panels(*this);
  return report::as_html(
      {scores_section(*this), {.figure = report::draw_chart(formula, panels, panels.size())}},
      warnings);
}

std::string Evaluation::to_page() const { return report::as_page("Regression scores", to_html()); }

}  // namespace suitei::regression
