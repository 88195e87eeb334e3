#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "suitei/crf/reader.h"

namespace suitei::cli {

/// The options that say how every crf command reads its data.
class CrfInput {
 public:
  /// Declares --format, --encoding, --label-field, --unknown-label, --label-separator and
  /// --allowed-column. This object must live until the command has run.
  void declare(Command& command);

  [[nodiscard]] const std::string& encoding() const { return options_.encoding; }

  /// The template in the file `path`. With none, ready-made attributes alone if all of `files` are
  /// CRFsuite attribute files, and otherwise the built-in features.
  [[nodiscard]] crf::FeatureTemplate feature_template(const std::optional<std::string>& path,
                                                      const std::vector<std::string>& files) const;

  /// Reads labelled files for training.
  [[nodiscard]] crf::Corpus read_corpus(const std::vector<std::string>& files,
                                        crf::FeatureTemplate features, int threads) const;

  /// `model` with what tagging and evaluation should default to, having been trained on `files`.
  [[nodiscard]] crf::Model remember(const crf::Model& model,
                                    const std::vector<std::string>& files) const;

  /// For labelled files that are read without a model, such as a development set.
  [[nodiscard]] crf::ReadOptions for_training(int threads) const;
  /// For files with or without labels.
  [[nodiscard]] crf::ReadOptions for_tagging(const crf::Model& model, int threads) const;
  /// For files with labels.
  [[nodiscard]] crf::ReadOptions for_evaluation(const crf::Model& model, int threads) const;

 private:
  crf::ReadOptions options_;
  std::optional<int> allowed_column_;
};

}  // namespace suitei::cli
