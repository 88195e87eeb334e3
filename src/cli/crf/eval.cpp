#include <filesystem>
#include <memory>

#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/tagger_flags.h"
#include "io/bytes/atomic_file.h"
#include "io/bytes/byte_source.h"
#include "report/crf_results.h"
#include "suitei/crf/evaluation.h"

namespace suitei::cli {
namespace {

struct EvalArguments {
  TaggerFlags flags;
  std::string data;
  std::optional<std::string> report;
  bool json = false;
  bool from_text = false;
};

void evaluate_data(const EvalArguments& arguments) {
  const TaggerFlags& flags = arguments.flags;
  const crf::Tagger tagger = flags.open();
  const crf::Evaluation evaluation =
      crf::evaluate_file(tagger, arguments.data, flags.reading(tagger.model(), /*labelled=*/true),
                         arguments.from_text);
  if (arguments.report) {
    const auto file_name = [](const std::filesystem::path& path) {
      return path.filename().string();
    };
    const std::string title =
        file_name(flags.model_path()) + " on " + file_name(io::display_name(arguments.data));
    io::write_file(*arguments.report, crf::html_report(evaluation, title));
    if (*arguments.report == "-") return;
  }
  print(arguments.json ? io::to_text(report::as_json(evaluation)) + '\n'
                       : report::as_text(evaluation));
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
  command.writes(&arguments->report);
  command.flag("--from-text", &arguments->from_text,
               "Also join each sequence's words, and score the words and tags found in that text");
  command.json(&arguments->json);
  command.run([arguments] { evaluate_data(*arguments); });
}

}  // namespace suitei::cli
