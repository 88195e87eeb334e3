#pragma once

#include <string>
#include <vector>

#include "cli/common/command.h"
#include "cli/crf/input.h"
#include "suitei/crf/tagger.h"

namespace suitei::cli {

/// What every command that applies a CRF to data is told. It must live until the command has run.
class TaggerFlags {
 public:
  /// Declares MODEL, the constraints, the options of CrfInput, --threads and --quiet.
  void declare(Command& command);
  /// Declares --decoder, for commands that choose labels.
  void declare_decoder(Command& command);
  /// Declares --keep-labels, for commands whose data may be partly labelled.
  void declare_keep_labels(Command& command);

  [[nodiscard]] crf::Tagger open() const;
  [[nodiscard]] const std::string& model_path() const { return model_; }
  [[nodiscard]] const CrfInput& input() const { return input_; }
  [[nodiscard]] int threads() const { return threads_; }

 private:
  std::string model_;
  crf::TaggerOptions options_;
  std::vector<std::string> forbidden_;
  CrfInput input_;
  int threads_ = 0;
};

}  // namespace suitei::cli
