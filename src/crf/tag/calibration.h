#pragma once

#include <optional>
#include <span>

#include "suitei/crf/model.h"

namespace suitei::crf {

/// log(p / (1 - p)), but at most 12 in size. Beyond that it says nothing more of being right.
[[nodiscard]] double log_odds(double probability);

/// A held-out entity: the model's log odds for it, and whether it was right.
struct Judged {
  double log_odds;
  bool is_right;
};

/// Platt's scaling: an entity whose log odds are x is right with the log odds slope x + intercept.
struct Calibration {
  double slope = 1;
  double intercept = 0;

  /// Logistic regression, with a weak prior around leaving the odds as they are.
  [[nodiscard]] static Calibration fit(std::span<const Judged> entities);
  [[nodiscard]] static std::optional<Calibration> of(const Model& model);
  [[nodiscard]] Model saved_in(const Model& model) const;

  [[nodiscard]] double probability(double odds) const;
};

}  // namespace suitei::crf
