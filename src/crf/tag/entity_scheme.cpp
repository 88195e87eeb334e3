#include "crf/tag/entity_scheme.h"

#include "suitei/error.h"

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
    part = {roles[letter], types_.intern(name.substr(std::min<std::size_t>(2, name.size())))};
    labels_by_type_.resize(types_.size());
    labels_by_type_[part.type].push_back(parts_.size());
  }
  parts_.push_back(part);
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

Bans EntityScheme::bans(Scheme scheme) const {
  if (scheme == Scheme::none) return {};
  const bool must_close = scheme == Scheme::bioes;
  if (!marks_entities() || has_role("ES") != must_close || !has_role("BS")) {
    throw InvalidArgument(
        must_close ? "the model's labels do not follow the BIOES scheme"
                   : "the model's labels do not follow the BIO scheme",
        "BIO has labels such as B-LOC, I-LOC and O; BIOES also has E-LOC and S-LOC");
  }
  Bans bans;
  const std::uint32_t labels = parts_.size();
  for (std::uint32_t label = 0; label < labels; ++label) {
    if (can_continue(label)) bans.first_labels.push_back(label);
    if (must_close && is_open(label)) bans.last_labels.push_back(label);
    for (std::uint32_t next = 0; next < labels; ++next) {
      if ((can_continue(next) || (must_close && is_open(label))) && !joins(label, next)) {
        bans.transitions.push_back(label * labels + next);
      }
    }
  }
  return bans;
}

}  // namespace suitei::crf
