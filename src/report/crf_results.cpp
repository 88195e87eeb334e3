#include "report/crf_results.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "report/chart.h"
#include "report/document.h"

namespace suitei::report {
namespace {

using crf::Evaluation;
using crf::Score;

constexpr std::size_t matrix_labels = 25;

double ratio_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
}

std::string percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

/// The file and the line, or else the sequence's number. A page leaves out the file's folder.
Cell place_cell(std::string_view file, std::uint64_t line, std::size_t sequence) {
  if (line == 0) return fmt::format("sequence {}", sequence + 1);
  return marked_up(fmt::format("{}:{}", file, line),
                   fmt::format("{}:{}", escape_markup(file.substr(file.rfind('/') + 1)), line));
}

/// Text with `gold` shaded, or in brackets, and `found` underlined. They may overlap or be empty.
Cell context_cell(std::string text, crf::Extent gold, crf::Extent found = {}) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  std::array cuts{gold.begin, gold.end, found.begin, found.end, text.size()};
  std::ranges::sort(cuts);
  std::string html;
  for (std::size_t begin = 0; const std::size_t end : cuts) {
    const auto is_in = [&](crf::Extent part) { return part.begin <= begin && begin < part.end; };
    const std::string part = escape_markup(crf::Extent{begin, end}.of(text));
    html += part.empty() || !(is_in(gold) || is_in(found))
                ? part
                : fmt::format(R"(<span class="{} {}">{}</span>)", is_in(gold) ? "gold" : "",
                              is_in(found) ? "found" : "", part);
    begin = end;
  }
  return marked_up(text.insert(gold.end, "]").insert(gold.begin, "["), "<bdi>" + html + "</bdi>");
}

io::Json scores_json(const std::vector<Score>& scores) {
  io::Json json = io::Json::object();
  for (const Score& score : scores) {
    json[score.name] = {
        {"precision", score.precision()}, {"recall", score.recall()},     {"f1", score.f1()},
        {"correct", score.correct},       {"predicted", score.predicted}, {"gold", score.gold}};
  }
  return json;
}

/// For each kind, the count in all and, if the model knows, among seen and unseen entities.
io::Json entity_errors_json(const Evaluation& evaluation) {
  io::Json json = io::Json::object();
  if (evaluation.entities.empty()) return json;
  for (const std::string_view kind : names_of(crf::ErrorKind{})) {
    io::Json& counts = json[std::string(kind)] = {{"all", 0}};
    for (const Score& score : evaluation.entities_by_novelty) counts[score.name] = 0;
  }
  for (const crf::ErrorGroup& group : evaluation.entity_errors) {
    io::Json& counts = json[std::string(to_string(group.kind))];
    counts["all"] = counts["all"].get<std::size_t>() + group.count;
    if (group.seen) counts[*group.seen ? "seen" : "unseen"] = group.count;
  }
  return json;
}

/// No rows if nothing was scored. The last column is a bar, which only a page shows.
Rows score_rows(const char* subject, const std::vector<Score>& scores) {
  Rows rows{{subject, "precision", "recall", "F1", "gold", "predicted", ""}};
  for (const Score& score : scores) {
    if (score.gold + score.predicted == 0) continue;
    const std::string f1 = percent(score.f1());
    rows.push_back(
        {score.name, percent(score.precision()), percent(score.recall()), f1,
         std::to_string(score.gold), std::to_string(score.predicted),
         marked_up("", fmt::format(R"(<div class="bar"><div style="width:{}"></div></div>)", f1))});
  }
  return rows.size() > 1 ? rows : Rows{};
}

/// Each row is a figure's name, its value, and the counts behind it.
Rows total_rows(const Evaluation& evaluation) {
  const auto share = [](const char* name, std::size_t part, std::size_t whole) {
    return std::vector<Cell>{name, percent(ratio_of(part, whole)),
                             fmt::format("{} of {}", part, whole)};
  };
  Rows rows{share("token accuracy", evaluation.correct_tokens, evaluation.tokens),
            share("sequence accuracy", evaluation.correct_sequences, evaluation.sequences)};
  if (const std::optional<Score> all = evaluation.all_entities()) {
    rows.push_back(share("entity precision", all->correct, all->predicted));
    rows.push_back(share("entity recall", all->correct, all->gold));
    rows.push_back({"entity F1", percent(all->f1()), ""});
    rows.push_back(
        share("all entities right", evaluation.exact_sequences, evaluation.complete_sequences));
  }
  if (const std::optional<double> error = evaluation.entity_calibration_error())
    rows.push_back({"entity calibration error", fmt::format("{:.4f}", *error), ""});
  if (!evaluation.reliability.empty()) {
    rows.push_back({"log loss", fmt::format("{:.4f}", evaluation.log_loss), ""});
    rows.push_back({evaluation.entities.empty() ? "calibration error" : "token calibration error",
                    fmt::format("{:.4f}", evaluation.calibration_error), ""});
  }
  return rows;
}

void add_totals(const Evaluation& evaluation, std::vector<Section>& page) {
  std::string cards;
  for (const std::vector<Cell>& row : total_rows(evaluation)) {
    cards += fmt::format("<div><dt>{}</dt><dd>{}</dd><small>{}</small></div>\n", row[0].text,
                         row[1].text, row[2].text);
  }
  page.push_back({.figure = "<dl>" + cards + "</dl>\n"});
}

/// Accuracy against another share, both in per cent.
Panel accuracy_panel(std::string title, std::string x_label, const Mark& line) {
  Panel panel{std::move(title), "", std::move(x_label), "accuracy (%)", {100, 100}, {100, 100}};
  panel.x.cover(line.x);
  panel.y.cover(line.y);
  panel.x = panel.x.padded(0.04);
  panel.y = panel.y.padded(0.04);
  panel.marks = {line, {Mark::Shape::points, line.colour, "", line.x, line.y}};
  if (line.x.size() > 30) panel.marks.pop_back();
  return panel;
}

Panel reliability_panel(std::string title, std::string x_label,
                        const std::vector<crf::ConfidenceGroup>& groups) {
  Mark bins{Mark::Shape::line, curve_colour, "", {}, {}};
  for (const crf::ConfidenceGroup& bin : groups) {
    bins.x.push_back(100 * bin.confidence);
    bins.y.push_back(100 * bin.accuracy);
  }
  Panel panel = accuracy_panel(std::move(title), std::move(x_label), bins);
  panel.x.cover(std::array{panel.y.from, panel.y.to});
  panel.y = panel.x;
  panel.marks.push_back(
      {Mark::Shape::dashed_line, reference_colour, "perfect calibration", {0, 100}, {0, 100}});
  return panel;
}

void add_entity_confidence(const Evaluation& evaluation, std::vector<Section>& page) {
  if (evaluation.entity_reliability.empty()) return;
  Mark curve{Mark::Shape::line, curve_colour, "", {}, {}};
  Rows rows{{"probability at least", "entities", "precision", "recall", "F1"}};
  for (const auto& [threshold, score] : evaluation.entity_thresholds) {
    if (score.predicted == 0) continue;
    curve.x.push_back(100 * score.recall());
    curve.y.push_back(100 * score.precision());
    rows.push_back({fmt::format("{:.2f}", threshold), std::to_string(score.predicted),
                    percent(score.precision()), percent(score.recall()), percent(score.f1())});
  }
  std::array panels{reliability_panel("Reliability of entities", "probability (%)",
                                      evaluation.entity_reliability),
                    accuracy_panel("Keeping only confident entities", "recall (%)", curve)};
  panels[0].y_label = "entities right (%)";
  panels[1].y_label = "precision (%)";
  page.push_back(
      {.above = {"Left: each point is a fifth of the entities found. Below the dashed line, their "
                 "probabilities are too high.",
                 "Right, and in the table: what is left of the entities above each threshold."},
       .cells = rows,
       .heading = "Confidence in entities",
       .figure = draw_chart("Entities by probability", panels, 2)});
}

void add_confidence(const Evaluation& evaluation, std::vector<Section>& page) {
  if (evaluation.reliability.empty()) return;
  Mark kept{Mark::Shape::line, curve_colour, "", {}, {}};
  Rows rows{{"confidence at least", "kept", "accuracy"}};
  std::vector<double> listed{1, 0.95, 0.9, 0.8, 0.5};
  for (const crf::ConfidenceGroup& group : evaluation.coverage) {
    kept.x.push_back(100 * ratio_of(group.tokens, evaluation.tokens));
    kept.y.push_back(100 * group.accuracy);
    // A step ends at a whole token, so it can fall one short of a round share.
    const double reach = ratio_of(group.tokens + 1, evaluation.tokens);
    if (std::erase_if(listed, [&](double share) { return share < reach; }) == 0) continue;
    rows.push_back({fmt::format("{:.4f}", group.confidence), fmt::format("{:.0f}%", kept.x.back()),
                    percent(group.accuracy)});
  }
  const std::array panels{
      reliability_panel("Reliability", "confidence in the top label (%)", evaluation.reliability),
      accuracy_panel("Keeping only confident tokens", "tokens kept (%)", kept)};
  page.push_back(
      {.above = {"Left: each point is an equal share of the tokens. Below the dashed line, the "
                 "model is more confident than it is right.",
                 "Right, and in the table: what is gained by accepting labels above a confidence "
                 "threshold and sending the rest for review."},
       .cells = rows,
       .heading = "Confidence in tokens",
       .figure = draw_chart("Accuracy by confidence", panels, 2),
       .folded = !evaluation.entity_reliability.empty()});
}

void add_scores(const char* subject, std::vector<Score> scores, std::vector<Section>& page) {
  std::ranges::stable_sort(scores, std::greater{}, &Score::gold);
  if (scores.empty()) return;
  page.push_back({.above = {"Most frequent first."},
                  .cells = score_rows(subject, scores),
                  .heading = fmt::format("Scores by {}", subject)});
}

void add_entity_errors(const Evaluation& evaluation, std::vector<Section>& page) {
  if (evaluation.entity_errors.empty()) return;
  constexpr std::array titles{"Missed", "Spurious", "Wrong boundary", "Wrong type"};
  std::vector<Score> scores = evaluation.entities_by_novelty;
  scores.push_back(evaluation.all_entities().value_or(Score{"all"}));
  Rows rows{{"in training", "precision", "recall", "F1", "gold"}};
  rows[0].insert(rows[0].end(), titles.begin(), titles.end());
  const io::Json counts = entity_errors_json(evaluation);
  for (const Score& score : scores) {
    rows.push_back({score.name, percent(score.precision()), percent(score.recall()),
                    percent(score.f1()), std::to_string(score.gold)});
    for (const io::Json& kind : counts) rows.back().emplace_back(kind.at(score.name).dump());
  }
  page.push_back(
      {.above = {"Missed names that training never saw call for a lexicon, vectors or more data; "
                 "errors on those it saw often mean that the labels disagree."},
       .cells = rows,
       .below = {"In the examples, the gold entity is shaded and the predicted one underlined."},
       .heading = "Entity errors"});

  for (const crf::ErrorGroup& group : evaluation.entity_errors) {
    if (group.examples.empty()) continue;
    rows = {{"place", "gold", "predicted", "text"}};
    for (const crf::EntityError& error : group.examples) {
      const crf::Span gold = error.gold.value_or(crf::Span{});
      const crf::Span found = error.predicted.value_or(crf::Span{});
      rows.push_back({place_cell(error.file, error.line, error.sequence), gold.type, found.type,
                      context_cell(error.context, gold.bytes, found.bytes)});
    }
    const std::string_view novelty = group.seen == true ? ", seen in training" : ", unseen";
    page.push_back(
        {.cells = rows,
         .left_columns = 4,
         .heading = fmt::format("{}{}: {} of {}", titles.at(static_cast<std::size_t>(group.kind)),
                                group.seen ? novelty : "", group.examples.size(), group.count),
         .style = "cases",
         .folded = group.kind != crf::ErrorKind::missed});
  }
}

void add_confusions(const Evaluation& evaluation, std::vector<Section>& page) {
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

  std::size_t worst = 0;
  for (const auto [gold, predicted, tokens] : evaluation.confusions) {
    if (gold != predicted) worst = std::max(worst, tokens);
  }
  std::map<std::pair<std::size_t, std::size_t>, Cell> cells;
  for (const auto [gold, predicted, tokens] : evaluation.confusions) {
    const double opacity = gold == predicted ? 0.18 : 0.7 * std::sqrt(ratio_of(tokens, worst));
    cells[{gold, predicted}].markup =
        fmt::format(R"html(<div style="background:rgba(var(--{}),{:.2f})">{}</div>)html",
                    gold == predicted ? "right" : "wrong", opacity, tokens);
  }
  Rows rows(1, {Cell()});
  for (const std::size_t gold : shown) {
    rows[0].push_back(marked_up("", "<span>" + escape_markup(labels[gold].name) + "</span>"));
    rows.emplace_back(1, labels[gold].name);
    for (const std::size_t predicted : shown) rows.back().push_back(cells[{gold, predicted}]);
  }
  page.push_back(
      {.above = {note}, .cells = rows, .heading = "Confusion matrix", .style = "matrix"});
}

void add_mistakes(const Evaluation& evaluation, std::vector<Section>& page) {
  if (evaluation.mistakes.empty()) return;
  const bool has_lines = evaluation.mistakes.front().line > 0;
  Rows rows{{has_lines ? "place" : "sequence:token", "confidence", "gold", "predicted", "context"}};
  for (const crf::Mistake& mistake : evaluation.mistakes) {
    std::string context;
    for (const std::string& word : mistake.before) context += escape_markup(word) + ' ';
    if (!mistake.word.empty()) context += "<mark>" + escape_markup(mistake.word) + "</mark>";
    for (const std::string& word : mistake.after) context += ' ' + escape_markup(word);
    rows.push_back({has_lines ? place_cell(mistake.file, mistake.line, mistake.sequence)
                              : fmt::format("{}:{}", mistake.sequence + 1, mistake.token + 1),
                    percent(mistake.confidence), mistake.gold, mistake.predicted,
                    marked_up("", "<bdi>" + context + "</bdi>")});
  }
  page.push_back({.above = {"Check the gold labels here first: a sure model often disagrees with a "
                            "slip in the data."},
                  .cells = rows,
                  .left_columns = 5,
                  .heading = "Most confident mistakes",
                  .style = "cases"});
}

/// Labels in a row, with each run of one label counted: "B-LOC I-LOC*2".
std::string label_runs(const std::vector<std::string>& labels) {
  std::string text;
  for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    while (end < labels.size() && labels[end] == labels[begin]) ++end;
    text.append(begin == 0 ? "" : " ").append(labels[begin]);
    if (end - begin > 1) text += fmt::format("*{}", end - begin);
  }
  return text;
}

Section doubts_section(const crf::Audit& audit) {
  Rows rows{{"place", "given", "p", "suggested", "p", "text"}};
  for (const crf::Doubt& doubt : audit.doubts) {
    rows.push_back({place_cell(doubt.file, doubt.line, doubt.sequence), label_runs(doubt.given),
                    fmt::format("{:.3f}", doubt.given_probability), label_runs(doubt.suggested),
                    fmt::format("{:.3f}", doubt.suggested_probability),
                    context_cell(doubt.context, doubt.bytes)});
  }
  return {.cells = rows,
          .below = {fmt::format("the first {} of {} doubts in {} tokens", audit.doubts.size(),
                                audit.found, audit.tokens)},
          .left_columns = 6,
          .style = "cases"};
}

}  // namespace

io::Json as_json(const Evaluation& evaluation) {
  const std::optional<Score> entities = evaluation.all_entities();
  io::Json confusions = io::Json::object();
  for (const auto [gold, predicted, tokens] : evaluation.confusions)
    confusions[evaluation.labels[gold].name][evaluation.labels[predicted].name] = tokens;
  const std::optional<double> entity_error = evaluation.entity_calibration_error();
  io::Json thresholds = io::Json::array();
  for (const auto& [threshold, score] : evaluation.entity_thresholds) {
    thresholds.push_back({{"threshold", threshold},
                          {"predicted", score.predicted},
                          {"precision", score.precision()},
                          {"recall", score.recall()}});
  }
  io::Json json{{"tokens", evaluation.tokens},
                {"correct_tokens", evaluation.correct_tokens},
                {"sequences", evaluation.sequences},
                {"correct_sequences", evaluation.correct_sequences},
                {"token_accuracy", evaluation.token_accuracy()},
                {"sequence_accuracy", evaluation.sequence_accuracy()},
                {"entity_precision", entities ? io::Json(entities->precision()) : io::Json()},
                {"entity_recall", entities ? io::Json(entities->recall()) : io::Json()},
                {"entity_f1", entities ? io::Json(entities->f1()) : io::Json()},
                {"log_loss", evaluation.log_loss},
                {"calibration_error", evaluation.calibration_error},
                {"entity_calibration_error", entity_error ? io::Json(*entity_error) : io::Json()},
                {"entity_thresholds", std::move(thresholds)},
                {"complete_sequences", evaluation.complete_sequences},
                {"exact_sequences", evaluation.exact_sequences},
                {"labels", scores_json(evaluation.labels)},
                {"entities", scores_json(evaluation.entities)},
                {"entities_by_novelty", scores_json(evaluation.entities_by_novelty)},
                {"entity_errors", entity_errors_json(evaluation)},
                {"confusions", std::move(confusions)}};
  if (!evaluation.from_text.empty()) {
    json["word_f1"] = evaluation.from_text.front().f1();
    json["tagged_word_f1"] = evaluation.from_text.back().f1();
    json["from_text"] = scores_json(evaluation.from_text);
  }
  return json;
}

std::string as_text(const Evaluation& evaluation) {
  std::vector<Section> sections{{.cells = score_rows("label", evaluation.labels)}};
  if (!evaluation.entities.empty()) {
    std::string errors;
    const io::Json counts = entity_errors_json(evaluation);
    for (const auto& kind : counts.items()) {
      errors += fmt::format("{} {} {}", errors.empty() ? "entity errors:" : ",",
                            kind.value()["all"].dump(), kind.key());
    }
    sections.push_back({.cells = score_rows("entity", evaluation.entities)});
    sections.push_back(
        {.cells = score_rows("in training", evaluation.entities_by_novelty), .below = {errors}});
  }
  sections.push_back({.cells = total_rows(evaluation)});
  sections.push_back({.cells = score_rows("from text", evaluation.from_text)});
  return as_text(sections);
}

io::Json as_json(const crf::Audit& audit) {
  io::Json doubts = io::Json::array();
  for (const crf::Doubt& doubt : audit.doubts) {
    doubts.push_back({{"file", doubt.file},
                      {"line", doubt.line},
                      {"sequence", doubt.sequence},
                      {"begin", doubt.begin},
                      {"end", doubt.end},
                      {"text", doubt.bytes.of(doubt.context)},
                      {"given", doubt.given},
                      {"suggested", doubt.suggested},
                      {"given_probability", doubt.given_probability},
                      {"suggested_probability", doubt.suggested_probability},
                      {"context", doubt.context}});
  }
  return {{"tokens", audit.tokens}, {"found", audit.found}, {"doubts", std::move(doubts)}};
}

std::string as_text(const crf::Audit& audit) { return as_text(std::vector{doubts_section(audit)}); }

}  // namespace suitei::report

namespace suitei::crf {

std::string html_report(const Evaluation& evaluation, std::string_view title) {
  std::vector<report::Section> page;
  report::add_totals(evaluation, page);
  report::add_entity_confidence(evaluation, page);
  report::add_confidence(evaluation, page);
  report::add_scores("entity", evaluation.entities, page);
  report::add_scores("label", evaluation.labels, page);
  report::add_entity_errors(evaluation, page);
  report::add_confusions(evaluation, page);
  report::add_mistakes(evaluation, page);
  return report::as_page(title, report::as_html(page));
}

std::string html_report(const Audit& audit, std::string_view title) {
  report::Section section = report::doubts_section(audit);
  section.above = {
      "Each part of the data was labelled by a model of the other parts. Where it is sure and "
      "disagrees, the given label is often a slip; further down, the model is more often the one "
      "that is wrong."};
  return report::as_page(title, report::as_html({section}));
}

}  // namespace suitei::crf
