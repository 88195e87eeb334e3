#include "cli/crf/training.h"

#include "cli/common/console.h"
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
  job.on_warning = [](const Warning& warning) { print_warning(warning.message); };
  show_progress("reading");
}

void CrfTraining::finish(const crf::TrainResult& fit, io::Json result,
                         const std::string& text) const {
  fit.model.save(output);
  result.update({{"objective", fit.objective},
                 {"iterations", fit.iterations},
                 {"features", fit.features},
                 {"stop_reason", to_string(fit.stop_reason)},
                 {"warnings", io::Json::array()},
                 {"warning_codes", io::Json::array()}});
  for (const Warning& warning : fit.warnings) {
    result["warnings"].push_back(warning.message);
    result["warning_codes"].push_back(warning.code);
  }
  print(json ? io::to_text(result) + '\n' : text);
}

std::string step_name(const crf::Progress& progress) {
  const char* step = progress.stage == "sample"    ? "sampler step "
                     : progress.stage == "segment" ? "word boundaries: iteration "
                                                   : "iteration ";
  return step + std::to_string(progress.iteration);
}

}  // namespace suitei::cli
