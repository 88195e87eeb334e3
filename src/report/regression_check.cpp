#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "io/table/csv_writer.h"
#include "report/chart.h"
#include "report/regression_json.h"
#include "report/regression_sections.h"
#include "stats/distributions.h"
#include "suitei/regression/check.h"

namespace suitei::regression {
namespace {

struct CheckField {
  const char* key;
  const char* column;
  const char* heading;
  std::vector<double> ResponseCheck::* values;
};

constexpr std::array<CheckField, 5> check_fields = {
    {{"fitted", "fitted", "fitted", &ResponseCheck::fitted},
     {"residuals", "residual", "residual", &ResponseCheck::residuals},
     {"standardised", "standardised", "standardised", &ResponseCheck::standardised},
     {"leverages", "leverage", "leverage", &ResponseCheck::leverages},
     {"cooks_distances", "cooks_distance", "Cook's distance", &ResponseCheck::cooks_distances}}};

std::vector<std::size_t> places_with_values(const std::vector<double>& values) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!std::isnan(values[at])) places.push_back(at);
  }
  return places;
}

// The places of the values that are furthest from zero, the furthest first.
std::vector<std::size_t> largest(const std::vector<double>& values, std::size_t count) {
  std::vector<std::size_t> places = places_with_values(values);
  const auto end = places.begin() + static_cast<std::ptrdiff_t>(std::min(count, places.size()));
  std::ranges::partial_sort(places, end, {},
                            [&](std::size_t at) { return std::pair(-std::abs(values[at]), at); });
  return {places.begin(), end};
}

// The most influential first.
std::vector<std::size_t> standing_out(const ResponseCheck& figures, std::size_t each) {
  std::vector<std::size_t> places;
  std::set<std::size_t> seen;
  for (const auto* values : {&figures.cooks_distances, &figures.standardised, &figures.leverages}) {
    std::ranges::copy_if(largest(*values, each), std::back_inserter(places),
                         [&](std::size_t at) { return seen.insert(at).second; });
  }
  return places;
}

std::vector<report::Section> sections_of(const Check& check) {
  std::vector<report::Section> sections;
  for (const ResponseCheck& figures : check.responses) {
    report::Section section{{}, {{"row"}}, {}};
    if (sections.empty()) {
      section.above = {check.formula,
                       fmt::format("Checked {}; these stand out most",
                                   describe_rows(check.rows.size(), check.dropped_rows))};
    }
    if (check.responses.size() > 1) section.above.push_back("Response " + figures.response);
    for (const CheckField& field : check_fields) section.cells[0].emplace_back(field.heading);
    for (const std::size_t at : standing_out(figures, 3)) {
      auto& cells = section.cells.emplace_back(1, std::to_string(check.rows[at]));
      for (const CheckField& field : check_fields)
        cells.push_back(figure((figures.*field.values)[at]));
    }
    const auto rows = static_cast<double>(check.rows.size());
    section.below = {
        fmt::format(
            "Standardised residuals beyond 3: {}, where Normal noise would give {:.1f}",
            std::ranges::count_if(figures.standardised, [](double z) { return std::abs(z) > 3; }),
            rows * std::erfc(3 / std::sqrt(2.0))),
        "Mean leverage " +
            figure(std::accumulate(figures.leverages.begin(), figures.leverages.end(), 0.0) / rows,
                   3)};
    sections.push_back(std::move(section));
  }
  return sections;
}

// The Normal quantile of each value's rank, as in R's qqnorm, for the places in `shown`.
std::vector<double> normal_scores(const std::vector<double>& values,
                                  const std::set<std::size_t>& shown) {
  std::vector<std::size_t> order = places_with_values(values);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return values[at]; });
  const double shift = order.size() > 10 ? 0.5 : 0.375;
  std::vector<double> scores(values.size(), not_available);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    if (!shown.contains(order[rank])) continue;
    const double level = 2 * (static_cast<double>(rank + 1) - shift) /
                             (static_cast<double>(order.size() + 1) - 2 * shift) -
                         1;
    scores[order[rank]] =
        level == 0 ? 0 : std::copysign(stats::two_sided_quantile(std::abs(level), HUGE_VAL), level);
  }
  return scores;
}

class CheckPlots {
 public:
  CheckPlots(const Check& check, const ResponseCheck& figures) : check_(check), figures_(figures) {
    constexpr std::size_t most_points = 2000;
    for (const std::size_t at : standing_out(figures, most_points / 8)) shown_.insert(at);
    for (std::size_t at = 0; at < check.rows.size(); at += (check.rows.size() / most_points) | 1U)
      shown_.insert(at);
  }

  void add_to(std::vector<report::Panel>& panels) const {
    const std::vector<double>& z = figures_.standardised;
    std::vector<double> sizes(z.size());
    std::ranges::transform(z, sizes.begin(),
                           [](double value) { return std::sqrt(std::abs(value)); });
    const auto outlying = largest(z, 3);
    auto influential = largest(figures_.cooks_distances, 3);
    if (influential.empty()) influential = largest(figures_.leverages, 3);
    const std::string fitted = "fitted " + figures_.response;
    const std::string residual = "standardised residual";
    panels.insert(
        panels.end(),
        {scatter({"Residuals", "A curve suggests a missing term", fitted, "residual"},
                 figures_.fitted, figures_.residuals, outlying, 0),
         scatter({"Normal QQ", "Bent ends suggest outliers or heavy tails", "Normal quantile",
                  residual},
                 normal_scores(z, shown_), z, outlying, 1),
         scatter({"Spread", "A trend suggests uneven noise", fitted, "root of |" + residual + "|"},
                 figures_.fitted, sizes, outlying, not_available),
         scatter(
             {"Leverage", "Rows far right and far from 0 move the fit most", "leverage", residual},
             figures_.leverages, z, influential, 0)});
  }

 private:
  // With a line of this slope through the origin.
  [[nodiscard]] report::Panel scatter(report::Panel panel, const std::vector<double>& x,
                                      const std::vector<double>& y,
                                      const std::vector<std::size_t>& named, double slope) const {
    using Shape = report::Mark::Shape;
    report::Mark points{Shape::points, report::data_colour, "rows", {}, {}};
    if (shown_.size() < check_.rows.size())
      points.label = fmt::format("{} of {} rows", shown_.size(), check_.rows.size());
    for (const std::size_t at : shown_) {
      points.x.push_back(x[at]);
      points.y.push_back(y[at]);
    }
    report::Mark marked{
        Shape::points, report::reference_colour, "standing out, by row number", {}, {}};
    for (const std::size_t at : named) {
      marked.x.push_back(x[at]);
      marked.y.push_back(y[at]);
      marked.names.push_back(std::to_string(check_.rows[at]));
    }
    panel.x.cover(points.x);
    panel.y.cover(points.y);
    panel.x = panel.x.padded(0.06);
    panel.y = panel.y.padded(0.06);
    const report::Mark line{Shape::dashed_line,
                            report::curve_colour,
                            "",
                            {panel.x.from, panel.x.to},
                            {slope * panel.x.from, slope * panel.x.to}};
    panel.marks = {points, line, marked};
    return panel;
  }

  const Check& check_;
  const ResponseCheck& figures_;
  std::set<std::size_t> shown_;
};

}  // namespace

std::string Check::to_text() const { return report::as_text(sections_of(*this)); }

std::string Check::to_html() const {
  std::vector<report::Panel> panels;
  for (const ResponseCheck& figures : responses) CheckPlots(*this, figures).add_to(panels);
  std::vector<report::Section> sections = sections_of(*this);
  sections.push_back({.figure = report::draw_chart(formula, panels, 2)});
  return report::as_html(sections, warnings);
}

std::string Check::to_page() const { return report::as_page("Regression check", to_html()); }

std::string Check::to_json() const {
  io::Json json;
  json["formula"] = formula;
  json["rows"] = rows;
  json["dropped_rows"] = dropped_rows;
  for (const ResponseCheck& figures : responses) {
    io::Json& entry = responses.size() == 1 ? json : json["responses"].emplace_back();
    entry["response"] = figures.response;
    for (const CheckField& field : check_fields) entry[field.key] = figures.*field.values;
  }
  json["warnings"] = as_json(warnings);
  return io::to_text(json) + '\n';
}

std::string Check::to_csv() const {
  std::string text = "row";
  for (const ResponseCheck& figures : responses) {
    for (const CheckField& field : check_fields) {
      io::append_csv_text(text += ',',
                          (responses.size() > 1 ? figures.response + "_" : "") + field.column);
    }
  }
  for (std::size_t at = 0; at < rows.size(); ++at) {
    text += '\n' + std::to_string(rows[at]);
    for (const ResponseCheck& figures : responses) {
      for (const CheckField& field : check_fields)
        io::append_csv_number(text += ',', (figures.*field.values)[at]);
    }
  }
  return text + '\n';
}

}  // namespace suitei::regression
