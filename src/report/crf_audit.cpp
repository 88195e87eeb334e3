#include <fmt/core.h>

#include "report/crf_page.h"
#include "report/escape.h"
#include "suitei/crf/audit.h"

namespace suitei::crf {
namespace {

std::string label_tags(const std::vector<std::string>& labels, double probability) {
  std::string html;
  for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    while (end < labels.size() && labels[end] == labels[begin]) ++end;
    html +=
        fmt::format(R"(<span class="tag"><b>{}</b>{}</span>)", report::escape_markup(labels[begin]),
                    end - begin > 1 ? fmt::format(" ×{}", end - begin) : "");
  }
  return fmt::format("{}<small>{}</small>", html, percent_text(probability));
}

}  // namespace

std::string html_report(const Audit& audit, std::string_view title) {
  std::string html =
      R"(<table class="cases"><thead><tr><th>Place<th class="left">Given<th class="left">Suggested<th class="left">Text</thead>)";
  for (const Doubt& doubt : audit.doubts) {
    html += fmt::format(
        "\n"
        R"(<tr><th>{}<td class="left">{}<td class="left">{}<td class="left" dir="auto">{})",
        place_text(doubt.file, doubt.line, doubt.sequence),
        label_tags(doubt.given, doubt.given_probability),
        label_tags(doubt.suggested, doubt.suggested_probability),
        marked_text(doubt.context, doubt.bytes, {}));
  }
  return report_page(
      title, report_section(fmt::format("The first {} of {} doubts in {} tokens",
                                        audit.doubts.size(), audit.found, audit.tokens),
                            "Each part of the data was labelled by a model of the other parts. "
                            "Where it is sure and disagrees, the given label is often a slip; "
                            "further down, the model is more often the one that is wrong.",
                            html + "</table>"));
}

}  // namespace suitei::crf
