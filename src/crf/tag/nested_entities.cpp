#include "crf/tag/nested_entities.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "crf/features/parent_attributes.h"
#include "crf/model/model_data.h"

namespace suitei::crf {
namespace {

SequencePart part_around(const Entity& parent, const SequencePart& outer, const Model& model) {
  const Range tokens{parent.begin, parent.end};
  const double overhang =
      std::clamp(number_fact(model, nesting_overhang_key).value_or(0), 0.0, 1e9);
  SequencePart part{
      outer.sequence, outer.sourced,
      tokens_around(tokens, static_cast<std::size_t>(overhang), outer.sequence->size())};
  std::vector<std::uint32_t> ids;
  for (auto [t, end] = part.tokens; t < end; ++t) {
    ids.clear();
    for (const std::string& name : parent_attributes(*outer.sequence, tokens, parent.type, t))
      ids.insert(ids.end(), parent_attribute_value, model.data().attributes.find(name));
    std::erase(ids, StringIndex::absent);
    part.attributes.set(t - part.tokens.begin, ids);
  }
  return part;
}

}  // namespace

void add_nested_entities(const Prediction::State& state, std::vector<Entity>& entities) {
  const Tagger& tagger = *state.tagger().nested;
  std::set<std::tuple<std::size_t, std::size_t, std::string>> known;
  for (const Entity& entity : entities) known.emplace(entity.begin, entity.end, entity.type);
  Prediction inner(Prediction::State::obtain(tagger.data()));
  const double depth = number_fact(tagger.model(), nesting_depth_key).value_or(1);
  std::size_t next = 0;
  for (int generation = 0; generation < depth && next < entities.size(); ++generation) {
    for (const std::size_t parents = entities.size(); next < parents; ++next) {
      const Entity parent = entities[next];
      inner.state().load(part_around(parent, state.part(), tagger.model()));
      inner.state().lattice();
      for (Entity& child : inner.entities(inner.labels())) {
        child.begin += inner.state().part().tokens.begin;
        child.end += inner.state().part().tokens.begin;
        const bool overlaps = child.begin < parent.end && parent.begin < child.end;
        if (overlaps && known.emplace(child.begin, child.end, child.type).second)
          entities.push_back(std::move(child));
      }
    }
  }
}

void sort_entities(std::vector<Entity>& entities) {
  std::ranges::stable_sort(entities, {}, [](const Entity& entity) {
    return std::pair(entity.begin, SIZE_MAX - entity.end);
  });
  // A child may reach into the next piece, which finds it too.
  const auto repeats = std::ranges::unique(entities, {}, [](const Entity& entity) {
    return std::tie(entity.begin, entity.end, entity.type);
  });
  entities.erase(repeats.begin(), repeats.end());
}

}  // namespace suitei::crf
