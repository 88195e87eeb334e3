#pragma once

#include <string>
#include <vector>

#include "cli/common/command.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/tagger.h"

namespace suitei::cli {

/// What every command that applies a CRF to data is told. It must live until the command has run.
class TaggerFlags {
 public:
  /// Declares MODEL, the options of the tagger and the reader apart from `except`, --threads and
  /// --quiet.
  void declare(Command& command, std::initializer_list<std::string_view> except = {});
  /// Declares --keep-labels, for commands whose data may be partly labelled.
  void declare_keep_labels(Command& command);

  [[nodiscard]] crf::Model open_model() const;
  [[nodiscard]] crf::Tagger open() const { return tagger_of(open_model()); }
  [[nodiscard]] crf::Tagger tagger_of(const crf::Model& model) const;
  [[nodiscard]] const std::string& model_path() const { return model_; }
  [[nodiscard]] bool has_user_dictionary() const { return !user_dictionary_.empty(); }
  [[nodiscard]] int threads() const { return reading_.threads; }
  /// How to read data for `model`. Unless `labelled`, its tokens may lack labels.
  [[nodiscard]] crf::ReadOptions reading(const std::optional<crf::Model>& model,
                                         bool labelled) const;

 private:
  std::string model_;
  std::string user_dictionary_;
  std::string lexicon_encoding_;
  crf::TaggerOptions options_;
  std::vector<std::string> forbidden_;
  crf::ReadOptions reading_;
};

/// Reads the next batch, and warns if the first is unlike what `model` was trained on.
bool read_batch(crf::SequenceReader& reader, const crf::Model& model, crf::SequenceBatch& batch);

}  // namespace suitei::cli
