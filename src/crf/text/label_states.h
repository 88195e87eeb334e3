#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace suitei::crf {

/// How a model's states stand for its user's labels. Usually they are the same. With hidden ends,
/// B-X and I-X each have a second state, S-X and E-X, for a token that no I-X follows. A path of
/// labels is then exactly one path of states that keeps this rule.
class LabelStates {
 public:
  LabelStates() = default;
  LabelStates(std::span<const std::string> states, bool hides_ends);

  /// The labels and then their ends; none if they have ends already or, unless `expected`, mark no
  /// entities.
  [[nodiscard]] static std::optional<std::vector<std::string>> with_ends(
      std::vector<std::string> labels, bool expected);

  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }
  [[nodiscard]] std::size_t states() const { return label_of_.size(); }
  [[nodiscard]] bool has_hidden() const { return states() > labels_.size(); }

  [[nodiscard]] std::uint32_t label_of(std::size_t state) const { return label_of_[state]; }
  /// The two are the same for a label without an end.
  [[nodiscard]] std::uint32_t open_state(std::size_t label) const { return by_label_[label].open; }
  [[nodiscard]] std::uint32_t end_state(std::size_t label) const { return by_label_[label].end; }
  [[nodiscard]] bool is_end(std::size_t state) const {
    return open_state(label_of(state)) != state;
  }
  void append_states(std::size_t label, std::vector<std::uint32_t>& states) const;

  /// Whether `label` takes its open state before the label `next`.
  [[nodiscard]] bool continues(std::size_t label, std::size_t next) const {
    return by_label_[label].inside != none && by_label_[label].inside == by_label_[next].continued;
  }
  /// Whether the rule lets one state follow another.
  [[nodiscard]] bool may_follow(std::size_t state, std::size_t next) const;

  /// The last label takes its end state.
  [[nodiscard]] std::vector<std::size_t> to_states(std::span<const std::size_t> labels) const;
  void to_labels(std::span<std::size_t> path) const;

 private:
  static constexpr std::uint32_t none = UINT32_MAX;
  struct Label {
    std::uint32_t open;
    std::uint32_t end;
    /// The type of entity that it is inside, and that which it can continue.
    std::uint32_t inside = none;
    std::uint32_t continued = none;
  };

  std::vector<std::string> labels_;
  std::vector<Label> by_label_;
  std::vector<std::uint32_t> label_of_;
};

}  // namespace suitei::crf
