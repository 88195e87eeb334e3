#include "crf/text/label_states.h"

#include <algorithm>

#include "base/string_table.h"
#include "crf/text/entity_scheme.h"

namespace suitei::crf {
namespace {

std::string end_name(std::string label) {
  label[0] = label[0] == 'B' ? 'S' : 'E';
  return label;
}

bool can_end(const EntityScheme& scheme, std::span<const std::string> labels, std::size_t label) {
  return scheme.is_open(label) && labels[label][0] != 'M';
}

}  // namespace

std::optional<std::vector<std::string>> LabelStates::with_ends(std::vector<std::string> labels,
                                                               bool expected) {
  const EntityScheme scheme(labels);
  if (scheme.has_role("ES") || (!expected && !scheme.marks_entities())) return std::nullopt;
  for (std::size_t label = 0, count = labels.size(); label < count; ++label) {
    if (can_end(scheme, labels, label)) labels.push_back(end_name(labels[label]));
  }
  return labels;
}

LabelStates::LabelStates(std::span<const std::string> states, bool hides_ends)
    : label_of_(states.size(), none) {
  const EntityScheme scheme(hides_ends ? states : states.first(0));
  StringTable ids;
  std::vector<std::uint32_t> ends(states.size(), none);
  for (std::size_t state = 0; hides_ends && state < states.size(); ++state)
    ids.intern(states[state]);
  std::vector<bool> is_hidden(states.size());
  for (std::size_t state = 0; hides_ends && state < states.size(); ++state) {
    if (!can_end(scheme, states, state)) continue;
    ends[state] = ids.find(end_name(states[state]));
    if (ends[state] != none) is_hidden[ends[state]] = true;
  }
  for (std::uint32_t state = 0; state < states.size(); ++state) {
    if (is_hidden[state]) continue;
    Label label{state, state};
    if (ends[state] != none) {
      label = {state, ends[state], scheme.type_of(state),
               scheme.can_continue(state) ? scheme.type_of(state) : none};
    }
    label_of_[label.open] = label_of_[label.end] = labels_.size();
    labels_.push_back(states[state]);
    by_label_.push_back(label);
  }
}

void LabelStates::append_states(std::size_t label, std::vector<std::uint32_t>& states) const {
  states.push_back(open_state(label));
  if (end_state(label) != open_state(label)) states.push_back(end_state(label));
}

bool LabelStates::may_follow(std::size_t state, std::size_t next) const {
  const std::size_t label = label_of(state);
  return state == (continues(label, label_of(next)) ? open_state(label) : end_state(label));
}

std::vector<std::size_t> LabelStates::to_states(std::span<const std::size_t> labels) const {
  std::vector<std::size_t> states(labels.size());
  for (std::size_t t = 0; t < labels.size(); ++t) {
    const bool is_open = t + 1 < labels.size() && continues(labels[t], labels[t + 1]);
    states[t] = is_open ? open_state(labels[t]) : end_state(labels[t]);
  }
  return states;
}

void LabelStates::to_labels(std::span<std::size_t> path) const {
  for (std::size_t& state : path) state = label_of(state);
}

}  // namespace suitei::crf
