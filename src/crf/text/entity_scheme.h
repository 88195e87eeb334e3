#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"

namespace suitei::crf {

struct EntitySpan {
  std::uint32_t type = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  bool operator==(const EntitySpan&) const = default;
};

/// How labels such as B-LOC mark entities. IOB1, IOB2, IOE and BIOES are all read by one rule, that
/// of the CoNLL scorer: a token continues an entity if it is I or E and follows B or I of its type.
class EntityScheme {
 public:
  explicit EntityScheme(std::span<const std::string> labels = {}) {
    for (const std::string& label : labels) add_label(label);
  }

  /// Labels are numbered as they are added.
  void add_label(std::string_view name);

  /// Whether the labels mark entities at all, and are not, say, parts of speech called S and E.
  [[nodiscard]] bool marks_entities() const;

  [[nodiscard]] std::size_t types() const { return types_.size(); }
  [[nodiscard]] std::string_view type_name(std::uint32_t type) const { return types_[type]; }
  [[nodiscard]] std::uint32_t type_of(std::size_t label) const { return parts_[label].type; }
  /// Adds the type if it is new.
  [[nodiscard]] std::uint32_t type_id(std::string_view name);
  [[nodiscard]] std::span<const std::uint32_t> labels_of(std::uint32_t type) const {
    return labels_by_type_[type];
  }

  [[nodiscard]] bool can_continue(std::size_t label) const {
    return parts_[label].role == 'I' || parts_[label].role == 'E';
  }
  [[nodiscard]] bool joins(std::size_t previous, std::size_t label) const {
    return is_open(previous) && can_continue(label) && parts_[previous].type == parts_[label].type;
  }

  /// The label for token `t` of an entity; or the nearest to it that there is, which may not join
  /// the token to the one before.
  [[nodiscard]] std::uint32_t label_in(const EntitySpan& entity, std::size_t t) const;

  [[nodiscard]] std::vector<EntitySpan> entities(std::span<const std::size_t> path) const;

  [[nodiscard]] bool is_outside(std::size_t label) const { return parts_[label].role == 'O'; }
  [[nodiscard]] bool is_open(std::size_t label) const {
    return parts_[label].role == 'B' || parts_[label].role == 'I';
  }
  /// `roles` are among B, I, E, S and O.
  [[nodiscard]] bool has_role(std::string_view roles, bool typed_only = false) const;

 private:
  struct Part {
    /// One of B, I, E, S and O.
    char role = 'O';
    std::uint32_t type = 0;
  };

  std::vector<Part> parts_;
  StringTable types_;
  std::vector<std::vector<std::uint32_t>> labels_by_type_;
  /// Whether some label is neither O nor part of an entity.
  bool has_other_labels_ = false;
};

}  // namespace suitei::crf
