#include "suitei/crf/audit.h"

#include <fmt/format.h>

#include <memory>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/training.h"
#include "io/bytes/atomic_file.h"
#include "report/text_table.h"

namespace suitei::cli {
namespace {

struct AuditRequest : CrfTraining {
  crf::AuditOptions auditing;
  std::optional<std::string> report;
};

std::string audit_json(const crf::Audit& audit) {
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
  return io::to_text(
             {{"tokens", audit.tokens}, {"found", audit.found}, {"doubts", std::move(doubts)}}) +
         '\n';
}

/// Labels in a row, with each run of one label counted.
std::string labels_text(const std::vector<std::string>& labels) {
  std::string text;
  for (auto label = labels.begin(); label != labels.end();) {
    const auto other =
        std::find_if(label, labels.end(), [&](const std::string& next) { return next != *label; });
    text.append(text.empty() ? "" : " ").append(*label);
    if (other - label > 1) text += fmt::format("*{}", other - label);
    label = other;
  }
  return text;
}

std::string audit_text(const crf::Audit& audit) {
  std::vector<std::vector<std::string>> rows{{"place", "given", "p", "suggested", "p", "text"}};
  for (const crf::Doubt& doubt : audit.doubts) {
    std::string context = doubt.context;
    context.insert(doubt.bytes.end, "]").insert(doubt.bytes.begin, "[");
    std::ranges::replace_if(context, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    rows.push_back({fmt::format("{}:{}", doubt.file, doubt.line), labels_text(doubt.given),
                    fmt::format("{:.3f}", doubt.given_probability), labels_text(doubt.suggested),
                    fmt::format("{:.3f}", doubt.suggested_probability), std::move(context)});
  }
  return report::format_table(std::move(rows), 6) +
         fmt::format("\nthe first {} of {} doubts in {} tokens\n", audit.doubts.size(), audit.found,
                     audit.tokens);
}

void run_audit(AuditRequest& request) {
  request.auditing.train = request.options;
  request.reading.threads = request.options.threads;
  request.reading.on_warning = [](const Warning& warning) { print_warning(warning.message); };
  if (shows_progress()) {
    request.auditing.train.on_progress =
        [fold = std::make_shared<int>()](const crf::Progress& progress) {
          *fold += progress.iteration == 0 ? 1 : 0;
          show_progress(fmt::format("fold {}  iteration {}", *fold, progress.iteration));
          return true;
        };
  }
  const std::vector<std::filesystem::path> paths(request.files.begin(), request.files.end());
  const crf::Audit audit =
      crf::audit_files(paths, request.reading, request.features(), request.auditing);
  if (request.report) {
    io::write_file(*request.report, crf::html_report(audit, "Doubtful labels in " +
                                                                paths.front().filename().string()));
    if (*request.report == "-") return;
  }
  print(request.json ? audit_json(audit) : audit_text(audit));
}

}  // namespace

void add_crf_audit(Command parent) {
  Command command = parent.add("audit", "List the labels that cross-validation most doubts",
                               "suitei crf audit annotations.jsonl --top 20\n"
                               "suitei crf audit train.txt --report audit.html");
  const auto request = std::make_shared<AuditRequest>();
  request->declare_data(command);
  command.options(request->segmenting.list(), {"segment", "lexicon_encoding"});
  command.reads({&request->segmenting.segmenter});
  command.options(request->auditing.list());
  command.options(request->options.list(),
                  {"patience", "dev_metric", "checkpoint", "checkpoint_seconds", "memory"});
  command.option("--report", &request->report, "Write the doubts as an HTML page");
  command.writes(&request->report);
  command.run([request] { run_audit(*request); });
}

}  // namespace suitei::cli
