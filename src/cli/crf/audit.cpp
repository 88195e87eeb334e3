#include "suitei/crf/audit.h"

#include <fmt/format.h>

#include <memory>

#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/training.h"
#include "io/bytes/atomic_file.h"
#include "report/crf_results.h"

namespace suitei::cli {
namespace {

struct AuditRequest : CrfTraining {
  crf::AuditOptions auditing;
  std::optional<std::string> report;
};

void run_audit(AuditRequest& request) {
  request.complete_job();
  if (shows_progress()) {
    request.job.options.on_progress = [fold =
                                           std::make_shared<int>()](const crf::Progress& progress) {
      *fold += progress.iteration == 0 ? 1 : 0;
      show_progress((*fold > 0 ? fmt::format("fold {}  ", *fold) : "") + step_name(progress));
      return true;
    };
  }
  const crf::Audit audit = request.job.audit(request.auditing);
  if (request.report) {
    io::write_file(*request.report,
                   crf::html_report(audit, "Doubtful labels in " +
                                               request.job.data.files.front().filename().string()));
    if (*request.report == "-") return;
  }
  print(request.json ? io::to_text(report::as_json(audit)) + '\n' : report::as_text(audit));
}

}  // namespace

void add_crf_audit(Command parent) {
  Command command = parent.add("audit", "Find likely mistakes in the labels, by cross-validation",
                               "suitei crf audit annotations.jsonl --top 20\n"
                               "suitei crf audit train.txt --report audit.html");
  const auto request = std::make_shared<AuditRequest>();
  request->declare_data(command, {"segment"});
  command.options(request->auditing.list());
  command.options(request->job.options.list(),
                  {"patience", "dev_metric", "checkpoint", "checkpoint_seconds", "memory"});
  command.option("--report", &request->report, "Write the doubts as an HTML page");
  command.writes(&request->report);
  command.run([request] { run_audit(*request); });
}

}  // namespace suitei::cli
