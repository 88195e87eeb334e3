#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace suitei::crf {

/// Counts for one label or entity type. A ratio with nothing to divide by is 0.
struct Score {
  std::string name;
  std::size_t correct = 0;
  std::size_t predicted = 0;
  std::size_t gold = 0;

  [[nodiscard]] double precision() const;
  [[nodiscard]] double recall() const;
  [[nodiscard]] double f1() const;
};

/// How well a model labels a set of sequences. A gold label that the model lacks is an error.
struct Evaluation {
  std::size_t tokens = 0;
  std::size_t correct_tokens = 0;
  std::size_t sequences = 0;
  std::size_t correct_sequences = 0;
  /// The model's labels in order, then those it lacks.
  std::vector<Score> labels;
  /// By entity type; empty unless the labels follow IOB1, IOB2 or BIOES.
  std::vector<Score> entities;
  /// The mean over tokens of -log of the gold label's marginal probability.
  double log_loss = 0;
  /// The mean absolute gap between the top label's marginal and its accuracy, over 15 bins of
  /// equal count.
  double calibration_error = 0;

  [[nodiscard]] double token_accuracy() const;
  [[nodiscard]] double sequence_accuracy() const;
  /// All entity types together; none if there are no entities.
  [[nodiscard]] std::optional<Score> all_entities() const;
};

/// What to judge a model by.
enum class Metric { log_loss, accuracy, entity_f1 };

}  // namespace suitei::crf
