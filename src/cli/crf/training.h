#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "cli/crf/input.h"
#include "suitei/crf/train.h"

namespace suitei::cli {

/// What the commands that fit a CRF have in common.
struct CrfTraining {
  std::vector<std::string> files;
  std::string output;
  std::optional<std::string> template_path;
  std::vector<std::string> dev_files;
  CrfInput input;
  crf::TrainOptions options;
  bool json = false;

  /// Declares the data, the output, the features and L-BFGS's limits.
  void declare(Command& command);

  /// Refuses an output that cannot be written or that is one of the inputs, then reads the data.
  [[nodiscard]] crf::Corpus read_corpus() const;
  [[nodiscard]] std::optional<crf::Corpus> read_dev(const crf::Corpus& corpus) const;

  /// Saves the model and prints the warnings.
  void save(const crf::TrainResult& result) const;
};

}  // namespace suitei::cli
