#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/tagger_flags.h"
#include "io/bytes/atomic_file.h"
#include "io/bytes/byte_source.h"
#include "io/text/json.h"
#include "report/text_table.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct EvalArguments {
  TaggerFlags flags;
  std::string data;
  std::optional<std::string> report;
  bool json = false;
  bool from_text = false;
};

io::Json scores_json(const std::vector<crf::Score>& scores) {
  io::Json json = io::Json::object();
  for (const crf::Score& score : scores) {
    json[score.name] = {
        {"precision", score.precision()}, {"recall", score.recall()},     {"f1", score.f1()},
        {"correct", score.correct},       {"predicted", score.predicted}, {"gold", score.gold}};
  }
  return json;
}

/// For each kind, the count in all and, if the model knows, among seen and unseen entities.
io::Json entity_errors_json(const crf::Evaluation& evaluation) {
  io::Json json = io::Json::object();
  if (evaluation.entities.empty()) return json;
  for (const std::string_view kind : names_of(crf::ErrorKind{})) {
    io::Json& counts = json[std::string(kind)] = {{"all", 0}};
    for (const crf::Score& score : evaluation.entities_by_novelty) counts[score.name] = 0;
  }
  for (const crf::ErrorGroup& group : evaluation.entity_errors) {
    io::Json& counts = json[std::string(to_string(group.kind))];
    counts["all"] = counts["all"].get<std::size_t>() + group.count;
    if (group.seen) counts[*group.seen ? "seen" : "unseen"] = group.count;
  }
  return json;
}

std::string evaluation_as_json(const crf::Evaluation& evaluation,
                               const std::optional<crf::WordScores>& found) {
  const std::optional<crf::Score> entities = evaluation.all_entities();
  io::Json json{{"tokens", evaluation.tokens},
                {"sequences", evaluation.sequences},
                {"token_accuracy", evaluation.token_accuracy()},
                {"sequence_accuracy", evaluation.sequence_accuracy()},
                {"entity_precision", entities ? io::Json(entities->precision()) : io::Json()},
                {"entity_recall", entities ? io::Json(entities->recall()) : io::Json()},
                {"entity_f1", entities ? io::Json(entities->f1()) : io::Json()},
                {"log_loss", evaluation.log_loss},
                {"calibration_error", evaluation.calibration_error},
                {"labels", scores_json(evaluation.labels)},
                {"entities", scores_json(evaluation.entities)},
                {"entities_by_novelty", scores_json(evaluation.entities_by_novelty)},
                {"entity_errors", entity_errors_json(evaluation)}};
  if (found) {
    json["word_f1"] = found->words.f1();
    json["tagged_word_f1"] = found->tagged_words.f1();
    json["from_text"] = scores_json({found->words, found->tagged_words});
  }
  return io::to_text(json) + '\n';
}

std::string as_percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

std::string scores_table(const std::string& heading, const std::vector<crf::Score>& scores) {
  std::vector<std::vector<std::string>> rows{
      {heading, "precision", "recall", "F1", "gold", "predicted"}};
  for (const crf::Score& score : scores) {
    if (score.gold + score.predicted == 0) continue;
    rows.push_back({score.name, as_percent(score.precision()), as_percent(score.recall()),
                    as_percent(score.f1()), std::to_string(score.gold),
                    std::to_string(score.predicted)});
  }
  return report::format_table(std::move(rows)) + '\n';
}

std::string evaluation_as_text(const crf::Evaluation& evaluation) {
  std::string text = scores_table("label", evaluation.labels);
  const auto count = [](std::size_t part, std::size_t whole) {
    return fmt::format("{} of {}", part, whole);
  };
  std::vector<std::vector<std::string>> rows{
      {"token accuracy", as_percent(evaluation.token_accuracy()),
       count(evaluation.correct_tokens, evaluation.tokens)},
      {"sequence accuracy", as_percent(evaluation.sequence_accuracy()),
       count(evaluation.correct_sequences, evaluation.sequences)}};
  if (const std::optional<crf::Score> all = evaluation.all_entities()) {
    text += scores_table("entity", evaluation.entities);
    if (!evaluation.entities_by_novelty.empty())
      text += scores_table("in training", evaluation.entities_by_novelty);
    std::string errors;
    const io::Json counts = entity_errors_json(evaluation);
    for (const auto& kind : counts.items())
      errors += fmt::format("{} {} {}", errors.empty() ? "" : ",", kind.value()["all"].dump(),
                            kind.key());
    text += "entity errors:" + errors + "\n\n";
    rows.push_back(
        {"entity precision", as_percent(all->precision()), count(all->correct, all->predicted)});
    rows.push_back({"entity recall", as_percent(all->recall()), count(all->correct, all->gold)});
    rows.push_back({"entity F1", as_percent(all->f1())});
  }
  rows.push_back({"log loss", fmt::format("{:.4f}", evaluation.log_loss)});
  rows.push_back({"calibration error", fmt::format("{:.4f}", evaluation.calibration_error)});
  return text + report::format_table(std::move(rows));
}

void warn_of_new_labels(const crf::Evaluation& evaluation, const crf::Model& model) {
  const auto unknown = std::span(evaluation.labels).subspan(model.labels().size());
  if (unknown.empty()) return;
  std::size_t tokens = 0;
  for (const crf::Score& label : unknown) tokens += label.gold;
  print_warning(
      fmt::format("the model lacks the gold label of {} of {} tokens, such as '{}'; they "
                  "count as errors",
                  tokens, evaluation.tokens, printable(unknown.front().name)));
}

void evaluate_data(const EvalArguments& arguments) {
  const TaggerFlags& flags = arguments.flags;
  const crf::Tagger tagger = flags.open();
  crf::SequenceReader reader(arguments.data, flags.reading(tagger.model(), /*labelled=*/true));
  crf::Evaluator evaluator(tagger);
  std::optional<crf::WordScores> found;
  if (arguments.from_text) found.emplace();
  for (crf::SequenceBatch batch; read_batch(reader, tagger.model(), batch);) {
    evaluator.add(batch.sequences(), flags.threads());
    if (found) found->add(tagger, batch.sequences(), flags.threads());
  }
  const crf::Evaluation evaluation = evaluator.result();
  const std::string data_name = io::display_name(arguments.data);
  if (evaluation.tokens == 0) throw InputError({data_name}, "found no labelled token to score");
  warn_of_new_labels(evaluation, tagger.model());
  if (arguments.report) {
    const auto file_name = [](const std::filesystem::path& path) {
      return path.filename().string();
    };
    const std::string title = file_name(flags.model_path()) + " on " + file_name(data_name);
    io::write_file(*arguments.report, crf::html_report(evaluation, title));
    if (*arguments.report == "-") return;
  }
  print(arguments.json ? evaluation_as_json(evaluation, found) : evaluation_as_text(evaluation));
  if (found && !arguments.json)
    print('\n' + scores_table("from text", {found->words, found->tagged_words}));
}

}  // namespace

void add_crf_eval(Command parent) {
  const auto arguments = std::make_shared<EvalArguments>();
  Command command = parent.add("eval", "Score a model on labelled sequences",
                               "suitei crf eval tagger.suitei test.txt --report report.html");
  arguments->flags.declare(command);
  command.required("DATA", &arguments->data, "Labelled sequences; - is standard input");
  command.option("--report", &arguments->report,
                 "Write an HTML page of scores, confusions, calibration and errors in their text");
  command.reads({&arguments->data});
  command.writes(&arguments->report);
  command.flag("--from-text", &arguments->from_text,
               "Also join each sequence's words, and score the words and tags found in that text");
  command.json(&arguments->json);
  command.run([arguments] { evaluate_data(*arguments); });
}

}  // namespace suitei::cli
