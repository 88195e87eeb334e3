#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/regression_sections.h"
#include "suitei/regression/check.h"

namespace suitei::regression {
namespace {

std::vector<report::Section> sections_of(const ContrastTests& tests) {
  const bool is_ml = tests.estimate == Estimate::ml;
  const bool several = tests.contrasts.front().response != tests.contrasts.back().response;
  const double tail = 50 * (1 - tests.level);
  report::Section section{{tests.formula},
                          {{"hypothesis", "difference", is_ml ? "std. error" : "sd",
                            figure(tail) + "%", figure(100 - tail) + "%"}},
                          {}};
  if (is_ml) section.cells[0].insert(section.cells[0].end(), {"t", "p"});
  for (const Contrast& one : tests.contrasts) {
    section.cells.push_back({(several ? one.response + ": " : "") + one.hypothesis,
                             figure(one.estimate), figure(one.standard_error), figure(one.lower),
                             figure(one.upper), figure(one.t_value, 3), figure(one.p_value, 3)});
    section.cells.back().resize(section.cells[0].size());
  }
  for (const TermTest& test : tests.joint) {
    if (tests.contrasts.size() == tests.joint.size()) break;
    section.below.push_back(fmt::format(
        "Jointly{}: F {} on {} and {} degrees of freedom, p {}", several ? " for " + test.term : "",
        figure(test.f_statistic), test.df, figure(tests.test_df, 12), figure(test.p_value, 3)));
  }
  if (std::ranges::any_of(tests.contrasts,
                          [](const Contrast& one) { return std::isnan(one.estimate); })) {
    section.below.emplace_back(
        "NA: the data does not determine it, as it depends on a dropped term");
  }
  if (!is_ml)
    section.below.emplace_back("These are posterior figures; t and F tests need the estimate ml");
  return {section};
}

}  // namespace

std::string ContrastTests::to_text() const { return report::as_text(sections_of(*this)); }

std::string ContrastTests::to_html() const { return report::as_html(sections_of(*this), {}); }

}  // namespace suitei::regression
