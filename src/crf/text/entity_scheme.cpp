#include "crf/text/entity_scheme.h"

#include <algorithm>

namespace suitei::crf {

void EntityScheme::add_label(std::string_view name) {
  // BILOU and BMES are BIOES under other letters.
  constexpr std::string_view letters = "BIESLUM";
  constexpr std::string_view roles = "BIESESI";
  const bool has_prefix =
      name.size() == 1 || (name.size() > 2 && (name[1] == '-' || name[1] == '_'));
  const std::size_t letter = has_prefix ? letters.find(name[0]) : std::string_view::npos;
  Part part;
  if (letter == std::string_view::npos) {
    has_other_labels_ |= name != "O";
  } else {
    part = {roles[letter], type_id(name.substr(std::min<std::size_t>(2, name.size())))};
    labels_by_type_[part.type].push_back(parts_.size());
  }
  parts_.push_back(part);
}

std::uint32_t EntityScheme::type_id(std::string_view name) {
  const std::uint32_t type = types_.intern(name);
  labels_by_type_.resize(types_.size());
  return type;
}

bool EntityScheme::has_role(std::string_view roles, bool typed_only) const {
  return std::ranges::any_of(parts_, [&](const Part& part) {
    return roles.find(part.role) != std::string_view::npos &&
           !(typed_only && types_[part.type].empty());
  });
}

bool EntityScheme::marks_entities() const {
  return has_role("BI", true) || (!has_other_labels_ && (has_role("BI") || has_role("ES", true)));
}

std::uint32_t EntityScheme::label_in(const EntitySpan& entity, std::size_t t) const {
  const bool is_last = t + 1 == entity.end;
  const std::string_view for_first = is_last ? "SBEI" : "BIES";
  const std::string_view for_later = is_last ? "EISB" : "IEBS";
  const std::string_view roles = t == entity.begin ? for_first : for_later;
  return std::ranges::min(labels_of(entity.type), {},
                          [&](std::uint32_t label) { return roles.find(parts_[label].role); });
}

std::vector<EntitySpan> EntityScheme::entities(std::span<const std::size_t> path) const {
  std::vector<EntitySpan> spans;
  for (std::size_t t = 0; t < path.size(); ++t) {
    if (t > 0 && joins(path[t - 1], path[t])) {
      ++spans.back().end;
    } else if (parts_[path[t]].role != 'O') {
      spans.push_back({parts_[path[t]].type, t, t + 1});
    }
  }
  return spans;
}

}  // namespace suitei::crf
