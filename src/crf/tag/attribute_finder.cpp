#include "crf/tag/attribute_finder.h"

#include "crf/model/model_data.h"

namespace suitei::crf {

// A look-up is a chain of cache misses (slot, string start, string, row start, row) joined by
// branches that cannot be predicted. Taking one link for all the names at a time, with lists of
// those still in play in place of the branches, lets the misses overlap.
std::span<const std::uint32_t> AttributeFinder::find(const ModelData& model,
                                                     const AttributeList& names) {
  const StringIndex index = model.attributes;
  const std::span items = names.items;
  if (ids_.size() < items.size()) {
    for (auto* list : {&ids_, &probing_, &matched_}) list->resize(items.size());
    places_.resize(items.size());
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    probing_[i] = i;
    places_[i] = index.home(items[i].hash);
    __builtin_prefetch(&index.slots[places_[i]]);
  }

  std::size_t matches = 0;
  for (std::size_t count = items.size(); count > 0;) {
    std::size_t left = 0;
    for (std::size_t n = 0; n < count; ++n) {
      const std::uint32_t i = probing_[n];
      const std::size_t place = places_[n];
      const std::uint64_t slot = index.slots[place];
      const auto is_used = static_cast<std::size_t>(slot != 0);
      const auto has_hash = static_cast<std::size_t>(slot >> 32U == items[i].hash);
      ids_[i] = StringIndex::id_in(slot);
      matched_[matches] = i;
      matches += is_used & has_hash;
      probing_[left] = i;
      places_[left] = place + 1 == index.slots.size() ? 0 : place + 1;
      left += is_used & (has_hash ^ 1U);
    }
    count = left;
  }

  const std::span matched = std::span(matched_).first(matches);
  for (const std::uint32_t i : matched) {
    __builtin_prefetch(&index.starts[ids_[i]]);
    __builtin_prefetch(&model.rows.starts[ids_[i]]);
  }
  for (const std::uint32_t i : matched) {
    __builtin_prefetch(index.bytes.data() + index.starts[ids_[i]]);
    __builtin_prefetch(model.rows.cells.data() + model.rows.starts[ids_[i]]);
    __builtin_prefetch(model.weights.data() + model.rows.starts[ids_[i]]);
  }
  for (const std::uint32_t i : matched) {
    const std::string_view name = names.name(items[i]);
    if (index[ids_[i]] != name) ids_[i] = index.find(name, items[i].hash);
  }
  return std::span(ids_).first(items.size());
}

}  // namespace suitei::crf
