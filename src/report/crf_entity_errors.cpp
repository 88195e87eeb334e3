#include <fmt/core.h>

#include <array>

#include "report/crf_page.h"
#include "report/escape.h"

namespace suitei::crf {
namespace {

constexpr std::array<std::string_view, 4> error_titles{"Missed", "Spurious", "Wrong boundary",
                                                       "Wrong type"};

std::string error_counts_table(const Evaluation& evaluation) {
  const auto row = [&](std::string_view name, const Score& score, std::optional<bool> seen) {
    std::array<std::size_t, error_titles.size()> counts{};
    for (const ErrorGroup& group : evaluation.entity_errors) {
      if (!seen || group.seen == seen)
        counts.at(static_cast<std::size_t>(group.kind)) += group.count;
    }
    std::string html = fmt::format("\n<tr><th>{}<td>{}<td>{}<td>{}<td>{}", name, score.gold,
                                   percent_text(score.precision()), percent_text(score.recall()),
                                   percent_text(score.f1()));
    for (const std::size_t count : counts) html += fmt::format("<td>{}", count);
    return html;
  };
  std::string html = "<table><thead><tr><th><th>Gold<th>Precision<th>Recall<th>F1";
  for (const std::string_view title : error_titles) html.append("<th>").append(title);
  html += "</thead>";
  for (const Score& score : evaluation.entities_by_novelty) {
    html += row(score.name == "seen" ? "Seen in training" : "Unseen", score, score.name == "seen");
  }
  return html + row("All", evaluation.all_entities().value_or(Score{}), {}) + "</table>\n";
}

std::string error_examples(const ErrorGroup& group) {
  if (group.examples.empty()) return "";
  const std::string_view novelty = group.seen.value_or(false) ? ", seen in training" : ", unseen";
  std::string html = fmt::format(
      R"(<details{}><summary>{}{}: {} of {}</summary><table class="cases"><thead><tr><th>Place<th class="left">Gold<th class="left">Predicted<th class="left">Text</thead>)",
      group.kind == ErrorKind::missed ? " open" : "",
      error_titles.at(static_cast<std::size_t>(group.kind)), group.seen ? novelty : "",
      group.examples.size(), group.count);
  for (const EntityError& error : group.examples) {
    const Span gold = error.gold.value_or(Span{});
    const Span found = error.predicted.value_or(Span{});
    html += fmt::format(
        "\n"
        R"(<tr><th>{}<td class="left">{}<td class="left">{}<td class="left" dir="auto">{})",
        place_text(error.file, error.line, error.sequence), report::escape_markup(gold.type),
        report::escape_markup(found.type), marked_text(error.context, gold.bytes, found.bytes));
  }
  return html + "</table></details>\n";
}

}  // namespace

std::string entity_errors_html(const Evaluation& evaluation) {
  if (evaluation.entity_errors.empty()) return "";
  std::string html = error_counts_table(evaluation);
  for (const ErrorGroup& group : evaluation.entity_errors) html += error_examples(group);
  return report_section(
      "Entity errors",
      R"(The <span class="gold">gold entity</span> is shaded and the <span class="found">predicted one</span> underlined. )"
      "Missed names that training never saw call for a lexicon, vectors or more data; errors on "
      "those it saw often mean that the labels disagree.",
      html);
}

}  // namespace suitei::crf
