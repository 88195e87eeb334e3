#pragma once

#include "crf/train/objective/task.h"

namespace suitei::crf {

struct Trainer {
  std::string_view name;
  Solve* solve;
  /// Whether it minimises the penalised negative log-likelihood.
  bool maximises_likelihood;
};

[[nodiscard]] const Trainer& trainer_of(Algorithm algorithm);

}  // namespace suitei::crf
