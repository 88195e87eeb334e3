#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "io/text/json.h"
#include "suitei/crf/training_job.h"

namespace suitei::cli {

/// The arguments that the commands which fit a CRF have in common.
struct CrfTraining {
  crf::TrainingJob job;
  std::vector<std::string> files;
  std::vector<std::string> dev_files;
  std::optional<std::string> template_file;
  std::string output;
  bool json = false;

  /// Declares the labelled files, how to read them and their features.
  void declare_data(Command& command, std::initializer_list<std::string_view> except = {});
  /// The same, with the model to write and the dev set.
  void declare(Command& command);

  /// Puts the arguments into `job`, which then prints its warnings.
  void complete_job();

  /// Saves the model, and prints `text`, or the fit's JSON with `more` keys.
  void finish(const crf::TrainResult& fit, const io::Json& more, const std::string& text) const;
};

/// Such as "iteration 3".
[[nodiscard]] std::string step_name(const crf::Progress& progress);

}  // namespace suitei::cli
