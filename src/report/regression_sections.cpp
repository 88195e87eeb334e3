#include "report/regression_sections.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "report/escape.h"
#include "report/text_table.h"

namespace suitei::regression {

std::string figure(double value, int digits) {
  return std::isnan(value) ? "NA" : fmt::format("{:.{}g}", value + 0.0, digits);
}

std::string sections_as_text(std::vector<SummarySection> sections) {
  std::string text;
  for (SummarySection& section : sections) {
    if (!text.empty() && !section.above.empty()) text += '\n';
    for (const std::string& line : section.above) text += printable(line, 1000) + '\n';
    text += '\n' + report::format_table(std::move(section.cells));
    if (!section.below.empty()) text += '\n';
    for (const std::string& line : section.below) text += printable(line, 1000) + '\n';
  }
  return text;
}

std::string sections_as_html(const std::vector<SummarySection>& sections,
                             const std::vector<Warning>& warnings) {
  std::string html = "<div>\n";
  const auto add_paragraph = [&](const std::vector<std::string>& lines) {
    for (std::size_t at = 0; at < lines.size(); ++at) {
      html += (at == 0 ? "<p>" : "<br>") + report::escape_markup(lines[at]);
    }
    if (!lines.empty()) html += "</p>\n";
  };
  for (const SummarySection& section : sections) {
    add_paragraph(section.above);
    html += "<table>\n";
    for (const auto& row : section.cells) {
      html += "<tr>";
      for (std::size_t at = 0; at < row.size(); ++at) {
        html += fmt::format(R"(<{0} style="text-align:{1}">{2}</{0}>)",
                            &row == section.cells.data() ? "th" : "td", at == 0 ? "left" : "right",
                            report::escape_markup(row[at]));
      }
      html += "</tr>\n";
    }
    html += "</table>\n";
    add_paragraph(section.below);
  }
  for (const Warning& warning : warnings) add_paragraph({"Warning: " + warning.message});
  return html + "</div>\n";
}

std::string describe_rows(std::uint64_t rows, std::uint64_t dropped) {
  const std::string text = fmt::format("{} {}", rows, rows == 1 ? "row" : "rows");
  return dropped == 0 ? text : fmt::format("{} ({} more dropped as incomplete)", text, dropped);
}

io::Json warnings_as_json(const std::vector<Warning>& warnings) {
  io::Json list = io::Json::array();
  for (const Warning& warning : warnings)
    list.push_back({{"code", warning.code}, {"message", warning.message}});
  return list;
}

io::Json tests_as_json(const std::vector<TermTest>& tests, const char* key) {
  io::Json list = io::Json::array();
  for (const TermTest& test : tests) {
    list.push_back({{key, test.term},
                    {"df", test.df},
                    {"f_statistic", test.f_statistic},
                    {"p_value", test.p_value}});
  }
  return list;
}

}  // namespace suitei::regression
