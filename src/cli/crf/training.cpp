#include "cli/crf/training.h"

#include "cli/common/console.h"
#include "report/crf_results.h"
#include "suitei/error.h"

namespace suitei::cli {

void CrfTraining::declare_data(Command& command, std::initializer_list<std::string_view> except) {
  command.required("DATA", &files, "Labelled files, or folders of brat; - is standard input");
  command.option("--template", &template_file,
                 "A CRF++ template or Wapiti patterns (default: built-in features)");
  command.options(job.reading.list());
  command.options(job.resources.list());
  command.options(job.list(), except);
  command.json(&json);
  command.quiet();
}

void CrfTraining::declare(Command& command) {
  command.required("-o,--output", &output, "Where to save the model");
  command.option("--dev", &dev_files, "A labelled file to score on; may be repeated");
  declare_data(command);
  command.writes(&output);
}

void CrfTraining::complete_job() {
  if (output == "-")
    throw InvalidArgument("the model needs a file; the report takes standard output");
  job.data.files.assign(files.begin(), files.end());
  job.dev.files.assign(dev_files.begin(), dev_files.end());
  job.template_file = template_file;
  job.reading.on_note = print_note;
  job.on_warning = [](const Warning& warning) { print_warning(warning.message); };
  show_progress("reading");
}

void CrfTraining::finish(const crf::TrainResult& fit, const io::Json& more,
                         const std::string& text) const {
  fit.model.save(output);
  io::Json result = report::as_json(fit);
  result.update(more);
  print(json ? io::to_text(result) + '\n' : text);
}

std::string step_name(const crf::Progress& progress) {
  if (progress.stage == "encode")
    return "encoded " + std::to_string(progress.iteration) + " tokens";
  const char* step = progress.stage == "sample"    ? "sampler step "
                     : progress.stage == "segment" ? "word boundaries: iteration "
                                                   : "iteration ";
  return step + std::to_string(progress.iteration);
}

}  // namespace suitei::cli
