#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/string_table.h"
#include "crf/evaluate/entity_tally.h"
#include "crf/text/entity_scheme.h"
#include "suitei/crf/evaluation.h"

namespace suitei::crf {

/// What a model said about one token.
struct Verdict {
  /// The gold label of a token that is not scored.
  static constexpr std::size_t unlabelled = SIZE_MAX;

  std::size_t gold = unlabelled;
  std::size_t predicted = 0;
  /// The label of the largest marginal, which a best path need not take.
  std::size_t top = 0;
  double gold_probability = 0;
  double predicted_probability = 0;
  double top_probability = 0;
};

/// Adds verdicts up into an Evaluation.
class Tally {
 public:
  /// For plain labels, without probabilities.
  Tally() = default;
  /// The model's labels come first. `has_words` says that add() will be given the sequences.
  Tally(const Model& model, bool has_words);

  /// Labels are numbered as they first appear.
  [[nodiscard]] std::size_t label_id(std::string_view name);

  /// What is known of one sequence besides its verdicts. Any of it may be null.
  struct Subject {
    /// Gives its mistakes their context.
    const Sequence* sequence;
    /// In place of those that the predicted labels mark.
    const std::vector<Entity>* entities;
    /// If the sequence is the whole of it.
    const Document* document;

    [[nodiscard]] bool fills_file() const { return document != nullptr && document->fills_file; }
  };
  void add(std::span<const Verdict> verdicts, const Subject& subject = {});
  [[nodiscard]] Evaluation result() const;

 private:
  void add_entities(std::span<const Verdict> verdicts, const Subject& subject);
  void add_mistake(std::span<const Verdict> verdicts, std::size_t token, const Subject& subject);

  bool has_probabilities_ = false;
  StringTable labels_;
  EntityScheme scheme_;
  EntityTally entities_;
  /// Holds the counts and the mistakes so far.
  Evaluation totals_;
  std::size_t position_ = 0;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> errors_;
  double loss_ = 0;
  /// Each token's top and predicted probability, negated where that label was wrong.
  std::vector<double> top_outcomes_;
  std::vector<double> predicted_outcomes_;
};

}  // namespace suitei::crf
