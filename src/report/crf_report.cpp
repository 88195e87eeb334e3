#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "report/escape.h"
#include "report/share_chart.h"
#include "suitei/crf/evaluation.h"

namespace suitei::crf {
namespace {

using report::escape_markup;

constexpr std::size_t matrix_labels = 25;

// Japanese fonts are named so that kanji take their Japanese forms in any locale.
constexpr std::string_view report_style = R"(
:root{color-scheme:light dark;--ink:#1c2530;--soft:#5d6975;--line:#dde2e7;--paper:#fff;
--right:37,110,190;--wrong:214,72,48}
@media(prefers-color-scheme:dark){:root{--ink:#e4e8ec;--soft:#9aa6b2;--line:#333c45;--paper:#14181d;
--right:96,160,230;--wrong:235,110,85}}
body{max-width:1040px;margin:2em auto;padding:0 20px;color:var(--ink);background:var(--paper);
font:15px/1.5 "Segoe UI",Helvetica,Arial,"Hiragino Sans","Yu Gothic","Noto Sans CJK JP",sans-serif}
h1{font-size:1.6em;overflow-wrap:anywhere}h2{font-size:1.15em;margin:2em 0 .2em}
p,small,dt{color:var(--soft)}p{margin:0 0 .8em}
dl{display:flex;flex-wrap:wrap;gap:12px}dd{margin:0;font-size:1.6em;font-weight:600}
dl div{flex:1 0 140px;padding:10px 14px;border:1px solid var(--line);border-radius:8px}
section{overflow-x:auto}.pair{display:flex;flex-wrap:wrap;gap:0 40px}.pair section{flex:1 1 380px}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:3px 12px;text-align:right;border-bottom:1px solid var(--line)}
thead th{color:var(--soft)}th{font-weight:500}th:first-child,.left{text-align:left}
.bar{width:160px}.bar div{height:8px;border-radius:4px;background:rgb(var(--right))}
.matrix{font-size:12px}.matrix th{border:0;padding:2px 6px;white-space:nowrap;color:inherit}
.matrix td{padding:2px 3px;min-width:26px;text-align:center;border:1px solid var(--line)}
.matrix thead th{vertical-align:bottom;text-align:center}.matrix thead span{writing-mode:vertical-rl}
mark{padding:1px 4px;border-radius:3px;color:inherit;background:rgba(var(--wrong),.25)}
.mistakes td:not(:last-child){white-space:nowrap}
svg{width:100%;max-width:520px}svg text{font-size:12px;fill:var(--soft)}.grid{stroke:var(--line)}
.ideal{stroke:var(--soft);stroke-dasharray:5 4}.point{fill:rgb(var(--right))}
.curve{fill:none;stroke:rgb(var(--right));stroke-width:2}
)";

std::string percent_text(double share) { return fmt::format("{:.2f}%", 100 * share); }

double ratio_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
}

std::string report_section(std::string_view heading, std::string_view note, std::string_view body) {
  return fmt::format("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", heading, note, body);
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
  body += confusion_section(evaluation) + mistakes_section(evaluation);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escape_markup(title), report_style, body);
}

}  // namespace suitei::crf
