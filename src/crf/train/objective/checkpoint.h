#pragma once

#include <map>
#include <optional>

#include "crf/train/objective/census.h"
#include "suitei/crf/train.h"

namespace suitei::crf {

/// A model file that a run rewrites as it goes. It names the data and the options that decide where
/// the run ends, so that no other run resumes from it or overwrites it.
class Checkpoint {
 public:
  /// One that is never due.
  Checkpoint() = default;
  /// However the corpus is ordered or split, its census gives the same checkpoint.
  Checkpoint(const Vocabulary& vocabulary, const Census& census, const TrainOptions& options);

  [[nodiscard]] bool is_due(double seconds) const { return !path_.empty() && seconds >= interval_; }
  /// Nothing if there is no file yet. Throws InputError if it is not this run's.
  [[nodiscard]] std::optional<Model> load() const;
  void save(const Model& model) const;

 private:
  std::filesystem::path path_;
  double interval_ = 0;
  std::map<std::string, std::string> facts_;
  double checksum_ = 0;
};

}  // namespace suitei::crf
