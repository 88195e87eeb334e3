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

/// Scores entities by type, and sorts the errors into kinds.
class EntityTally {
 public:
  /// Where some entities are. They count bytes if the sequence has text, and otherwise tokens.
  struct Place {
    const EntityScheme& scheme;
    /// May be null.
    const Sequence* sequence;
    std::size_t position;
  };

  /// `trained` is Resources::entities, or null.
  explicit EntityTally(std::shared_ptr<const std::vector<std::uint32_t>> trained = {})
      : trained_(std::move(trained)) {}

  /// The predicted entities are in order and apart; the gold ones may overlap.
  void add(std::span<const EntitySpan> gold, std::span<const EntitySpan> predicted,
           const Place& place);
  void fill(Evaluation& evaluation, const EntityScheme& scheme) const;

 private:
  [[nodiscard]] std::optional<bool> was_seen(const EntitySpan& span, const Place& place) const;
  void count(std::size_t Score::* counter, const EntitySpan& span, std::optional<bool> seen);
  void add_error(ErrorKind kind, const EntitySpan* gold, const EntitySpan* predicted,
                 const Place& place);

  std::shared_ptr<const std::vector<std::uint32_t>> trained_;
  std::vector<Score> by_type_;
  std::array<Score, 2> by_novelty_{{{"seen"}, {"unseen"}}};
  std::map<std::pair<ErrorKind, std::optional<bool>>, ErrorGroup> errors_;
};

}  // namespace suitei::crf
