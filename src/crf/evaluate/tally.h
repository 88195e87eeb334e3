#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/string_table.h"
#include "crf/tag/entity_scheme.h"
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
  explicit Tally(bool has_probabilities) : has_probabilities_(has_probabilities) {}

  /// Labels are numbered as they first appear.
  [[nodiscard]] std::size_t label_id(std::string_view name);

  /// One sequence; `words`, which may be null, gives its mistakes their context.
  void add(std::span<const Verdict> verdicts, const TokenTexts* words = nullptr);
  [[nodiscard]] Evaluation result() const;

 private:
  void add_entities(std::span<const Verdict> verdicts);
  void add_mistake(std::span<const Verdict> verdicts, std::size_t token, const TokenTexts* words);

  bool has_probabilities_;
  StringTable labels_;
  EntityScheme scheme_;
  /// Holds the counts, the entities by type id and the mistakes so far.
  Evaluation totals_;
  std::size_t position_ = 0;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> errors_;
  double loss_ = 0;
  /// Each token's top and predicted probability, negated where that label was wrong.
  std::vector<double> top_outcomes_;
  std::vector<double> predicted_outcomes_;
};

}  // namespace suitei::crf
