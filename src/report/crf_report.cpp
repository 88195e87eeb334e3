#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "report/crf_page.h"
#include "report/escape.h"
#include "report/share_chart.h"
#include "suitei/crf/evaluation.h"

namespace suitei::crf {
namespace {

using report::escape_markup;

constexpr std::size_t matrix_labels = 25;

double ratio_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
}

std::string headline_figures(const Evaluation& evaluation) {
  std::string html;
  const auto add = [&](std::string_view name, const std::string& value, const std::string& note) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd><small>{}</small></div>\n", name, value, note);
  };
  add("Token accuracy", percent_text(evaluation.token_accuracy()),
      fmt::format("{} of {}", evaluation.correct_tokens, evaluation.tokens));
  add("Sequence accuracy", percent_text(evaluation.sequence_accuracy()),
      fmt::format("{} of {}", evaluation.correct_sequences, evaluation.sequences));
  if (const std::optional<Score> all = evaluation.all_entities()) {
    add("Entity F1", percent_text(all->f1()),
        fmt::format("P {}, R {}", percent_text(all->precision()), percent_text(all->recall())));
  }
  if (!evaluation.reliability.empty()) {
    add("Log loss", fmt::format("{:.4f}", evaluation.log_loss), "nats per token");
    add("Calibration error", fmt::format("{:.4f}", evaluation.calibration_error), "0 is perfect");
  }
  return "<dl>" + html + "</dl>\n";
}

std::string scores_section(std::string_view subject, std::vector<Score> scores) {
  std::erase_if(scores, [](const Score& score) { return score.gold + score.predicted == 0; });
  if (scores.empty()) return "";
  std::ranges::stable_sort(scores, std::greater{}, &Score::gold);
  std::string html =
      "<table><thead><tr><th><th>Gold<th>Predicted<th>Precision<th>Recall<th>F1<th></thead>\n";
  for (const Score& score : scores) {
    html += fmt::format(
        R"(<tr><th>{0}<td>{1}<td>{2}<td>{3}<td>{4}<td>{5}<td class="bar"><div style="width:{5}"></div>)"
        "\n",
        escape_markup(score.name), score.gold, score.predicted, percent_text(score.precision()),
        percent_text(score.recall()), percent_text(score.f1()));
  }
  return report_section(fmt::format("Scores by {}", subject), "Most frequent first.",
                        html + "</table>");
}

std::string confusion_section(const Evaluation& evaluation) {
  const std::vector<Score>& labels = evaluation.labels;
  std::vector<std::size_t> shown(labels.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::erase_if(shown, [&](std::size_t y) { return labels[y].gold + labels[y].predicted == 0; });
  std::string note =
      "Rows are gold labels and columns predicted ones; red marks the commonest errors.";
  if (shown.size() > matrix_labels) {
    note += fmt::format(" These are the {} labels of {} that take part in the most errors.",
                        matrix_labels, shown.size());
    std::ranges::stable_sort(shown, std::greater{}, [&](std::size_t y) {
      return labels[y].gold + labels[y].predicted - 2 * labels[y].correct;
    });
    shown.resize(matrix_labels);
  }
  std::ranges::sort(shown, {}, [&](std::size_t y) -> const std::string& { return labels[y].name; });

  std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
  std::size_t worst = 0;
  for (const Confusion& confusion : evaluation.confusions) {
    counts[{confusion.gold, confusion.predicted}] = confusion.tokens;
    if (confusion.gold != confusion.predicted) worst = std::max(worst, confusion.tokens);
  }
  std::string html = R"(<table class="matrix"><thead><tr><th>)";
  for (const std::size_t y : shown)
    html += "<th><span>" + escape_markup(labels[y].name) + "</span>";
  html += "</thead>";
  for (const std::size_t gold : shown) {
    html += "\n<tr><th>" + escape_markup(labels[gold].name);
    for (const std::size_t predicted : shown) {
      const std::size_t count = counts[{gold, predicted}];
      const bool is_right = gold == predicted;
      html += count == 0
                  ? "<td>"
                  : fmt::format(R"html(<td style="background:rgba(var(--{}),{:.2f})">{})html",
                                is_right ? "right" : "wrong",
                                is_right ? 0.18 : 0.7 * std::sqrt(ratio_of(count, worst)), count);
    }
  }
  return report_section("Confusion matrix", note, html + "</table>");
}

std::string reliability_section(const Evaluation& evaluation) {
  report::ShareChart chart{"Confidence in the top label", "Accuracy", {}, true};
  for (const ConfidenceGroup& bin : evaluation.reliability) {
    chart.points.push_back({bin.confidence, bin.accuracy,
                            fmt::format("{} tokens: {} confident, {} right", bin.tokens,
                                        percent_text(bin.confidence), percent_text(bin.accuracy))});
  }
  return report_section("Reliability",
                        "Each point is an equal share of the tokens. Below the dashed line, the "
                        "model is more confident than it is right.",
                        draw_share_chart(chart));
}

std::string coverage_section(const Evaluation& evaluation) {
  report::ShareChart chart{"Share of tokens kept", "Accuracy of those kept", {}};
  std::string table = "<table><thead><tr><th>Confidence at least<th>Kept<th>Accuracy</thead>";
  std::vector<double> listed{1, 0.95, 0.9, 0.8, 0.5};
  for (const ConfidenceGroup& group : evaluation.coverage) {
    const double kept = ratio_of(group.tokens, evaluation.tokens);
    chart.points.push_back(
        {kept, group.accuracy,
         fmt::format("confidence at least {:.4f}: {} kept, {} right", group.confidence,
                     percent_text(kept), percent_text(group.accuracy))});
    // A step ends at a whole token, so it can fall one short of a round share.
    const double reach = ratio_of(group.tokens + 1, evaluation.tokens);
    if (std::erase_if(listed, [&](double share) { return share < reach; }) == 0) continue;
    table += fmt::format("\n<tr><th>{:.4f}<td>{:.0f}%<td>{}", group.confidence, 100 * kept,
                         percent_text(group.accuracy));
  }
  return report_section("Keeping only confident tokens",
                        "What is gained by accepting labels above a confidence threshold and "
                        "sending the rest for review.",
                        draw_share_chart(chart) + table + "</table>");
}

std::string mistakes_section(const Evaluation& evaluation) {
  if (evaluation.mistakes.empty()) return "";
  std::string html =
      R"(<table class="mistakes"><thead><tr><th>Sequence:token<th>Confidence)"
      R"(<th class="left">Gold<th class="left">Predicted<th class="left">Context</thead>)";
  for (const Mistake& mistake : evaluation.mistakes) {
    std::string context;
    for (const std::string& word : mistake.before) context += escape_markup(word) + ' ';
    if (!mistake.word.empty()) context += "<mark>" + escape_markup(mistake.word) + "</mark>";
    for (const std::string& word : mistake.after) context += ' ' + escape_markup(word);
    html += fmt::format(
        "\n"
        R"(<tr><th>{}:{}<td>{}<td class="left">{}<td class="left">{}<td class="left" dir="auto">{})",
        mistake.sequence + 1, mistake.token + 1, percent_text(mistake.confidence),
        escape_markup(mistake.gold), escape_markup(mistake.predicted), context);
  }
  return report_section(
      "Most confident mistakes",
      "Check the gold labels here first: a sure model often disagrees with a slip "
      "in the data. Sequences and tokens count from 1.",
      html + "</table>");
}

}  // namespace

std::string html_report(const Evaluation& evaluation, std::string_view title) {
  std::string body = headline_figures(evaluation);
  if (!evaluation.reliability.empty()) {
    body += R"(<div class="pair">)" + reliability_section(evaluation) +
            coverage_section(evaluation) + "</div>\n";
  }
  body +=
      scores_section("entity", evaluation.entities) + scores_section("label", evaluation.labels);
  body +=
      entity_errors_html(evaluation) + confusion_section(evaluation) + mistakes_section(evaluation);
  return report_page(title, body);
}

}  // namespace suitei::crf
