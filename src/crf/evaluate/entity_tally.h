#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "crf/text/entity_scheme.h"
#include "suitei/crf/evaluation.h"

namespace suitei::crf {

/// Outcomes are probabilities, each negated if its subject was wrong. The bins have equal counts,
/// and ascend.
[[nodiscard]] std::vector<ConfidenceGroup> reliability_of(std::vector<double> outcomes,
                                                          std::size_t bins);
/// The mean absolute gap between their confidence and accuracy.
[[nodiscard]] double calibration_error_of(std::span<const ConfidenceGroup> bins);

/// The line of a byte of a sequence's text.
[[nodiscard]] std::uint64_t line_at(const Sequence& sequence, std::size_t byte, bool fills_file);

/// Scores entities by type, and sorts the errors into kinds.
class EntityTally {
 public:
  /// Where some entities are. They count bytes if the sequence has text, and otherwise tokens.
  struct Place {
    const EntityScheme& scheme;
    /// May be null.
    const Sequence* sequence;
    std::size_t position;
    /// Whether a line break in the text is one in the file too.
    bool fills_file = false;
  };

  struct Found : EntitySpan {
    std::optional<double> probability = {};
  };

  /// `trained` is Resources::entities, or null.
  explicit EntityTally(std::shared_ptr<const std::vector<std::uint32_t>> trained = {})
      : trained_(std::move(trained)) {}

  /// The predicted entities are in order of their starts. Any may overlap. Returns whether the two
  /// lists agree.
  bool add(std::span<const EntitySpan> gold, std::span<const Found> predicted, const Place& place);
  void fill(Evaluation& evaluation, const EntityScheme& scheme) const;

 private:
  struct Errors {
    ErrorGroup group;
    /// The examples with the lowest keys: how many came before in their sequence, and then a hash.
    std::map<std::pair<std::size_t, std::uint64_t>, EntityError> examples = {};
    std::size_t latest_position = 0;
    std::size_t count_at_latest = 0;
  };

  [[nodiscard]] std::optional<bool> was_seen(const EntitySpan& span, const Place& place) const;
  void count(std::size_t Score::* counter, const EntitySpan& span, std::optional<bool> seen);
  void add_error(ErrorKind kind, const EntitySpan* gold, const EntitySpan* predicted,
                 const Place& place);

  std::shared_ptr<const std::vector<std::uint32_t>> trained_;
  std::vector<Score> by_type_;
  std::array<Score, 2> by_novelty_{{{"seen"}, {"unseen"}}};
  std::map<std::pair<ErrorKind, std::optional<bool>>, Errors> errors_;
  /// Each predicted entity's probability, negated if it was wrong.
  std::vector<double> outcomes_;
};

}  // namespace suitei::crf
