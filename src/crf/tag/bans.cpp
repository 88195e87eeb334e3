#include "crf/tag/bans.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "crf/model/model_data.h"
#include "crf/text/entity_scheme.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

using LabelPairs = std::set<std::pair<std::size_t, std::size_t>>;

LabelPairs forbidden_pairs(const Model& model, const TaggerOptions& options) {
  const auto find = [&](const std::string& name) {
    if (const std::optional<std::size_t> label = model.find_label(name)) return *label;
    throw InvalidArgument(
        fmt::format("cannot forbid a transition: the model has no label '{}'", printable(name)));
  };
  LabelPairs pairs;
  for (const auto& [previous, label] : options.forbidden_transitions) {
    const std::size_t first = find(previous);
    pairs.emplace(first, find(label));
  }
  return pairs;
}

Bans bans_of_states(const LabelStates& states, Scheme wanted, const LabelPairs& forbidden) {
  const EntityScheme scheme(states.labels());
  const bool has_scheme = wanted != Scheme::none;
  const bool must_close = wanted == Scheme::bioes;
  if (has_scheme &&
      (!scheme.marks_entities() || scheme.has_role("ES") != must_close || !scheme.has_role("BS"))) {
    throw InvalidArgument(
        must_close ? "the model's labels do not follow the BIOES scheme"
                   : "the model's labels do not follow the BIO scheme",
        "BIO has labels such as B-LOC, I-LOC and O; BIOES also has E-LOC and S-LOC");
  }
  Bans bans;
  if (!has_scheme && forbidden.empty() && !states.has_hidden()) return bans;
  const std::uint32_t count = states.states();
  for (std::uint32_t state = 0; state < count; ++state) {
    const std::size_t label = states.label_of(state);
    const bool must_go_on = must_close && scheme.is_open(label);
    if (has_scheme && scheme.can_continue(label)) bans.first_labels.push_back(state);
    if (must_go_on || state != states.end_state(label)) bans.last_labels.push_back(state);
    for (std::uint32_t next = 0; next < count; ++next) {
      const std::size_t next_label = states.label_of(next);
      const bool must_join = must_go_on || (has_scheme && scheme.can_continue(next_label));
      if ((must_join && !scheme.joins(label, next_label)) || !states.may_follow(state, next) ||
          forbidden.contains({label, next_label})) {
        bans.transitions.push_back(state * count + next);
      }
    }
  }
  return bans;
}

}  // namespace

Bans bans_of(const Model& model, const TaggerOptions& options) {
  return bans_of_states(model.data().states, options.scheme.value_or(Scheme::none),
                        forbidden_pairs(model, options));
}

Bans bans_of(const std::vector<std::string>& labels, Scheme scheme) {
  return bans_of_states(LabelStates(labels, false), scheme, {});
}

}  // namespace suitei::crf
