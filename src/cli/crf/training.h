#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "io/text/json.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/segment.h"
#include "suitei/crf/train.h"

namespace suitei::cli {

/// What the commands that fit a CRF have in common.
struct CrfTraining {
  std::vector<std::string> files;
  std::string output;
  std::optional<std::string> template_path;
  std::vector<std::string> dev_files;
  crf::ReadOptions reading;
  crf::TextOptions text;
  crf::SegmentOptions segmenting;
  crf::TrainOptions options;
  bool json = false;
  std::vector<Warning> data_warnings;

  /// Declares the labelled files, how to read them and their features.
  void declare_data(Command& command);
  /// The same, with the model to write and the dev set.
  void declare(Command& command);

  [[nodiscard]] crf::FeatureTemplate features() const;

  /// Warns at once of what looks wrong with it.
  [[nodiscard]] crf::Corpus read_corpus(bool may_stream = false);
  [[nodiscard]] std::optional<crf::Corpus> read_dev(const crf::Corpus& corpus);

  /// Saves the model and prints the warnings.
  void save(const crf::TrainResult& result) const;
  /// Adds "warnings", for people, and their "warning_codes".
  void add_warnings(const crf::TrainResult& result, io::Json& json) const;
};

}  // namespace suitei::cli
