#include "crf/train/words/label_map.h"

#include <algorithm>
#include <utility>

#include "io/text/scanning.h"

namespace suitei::crf {

LabelMap::LabelMap(std::vector<std::string> corpus_labels, const FieldLayout& layout)
    : labels_(std::move(corpus_labels)), layout_(layout), matcher_(labels_) {
  for (const std::string& label : labels_) {
    if (contains(label, ',')) separator_ = ',';
    const auto is_separator = [](char character) { return character == ',' || character == '-'; };
    parts_ = std::max<std::size_t>(parts_, 1 + std::ranges::count_if(label, is_separator));
  }
}

std::vector<std::size_t> LabelMap::depths() const {
  std::vector<std::size_t> depths{layout_.grammar, layout_.part_of_speech, 1, 0};
  depths.erase(std::unique(depths.begin(), depths.end()), depths.end());
  return depths;
}

void LabelMap::count(std::string_view fields, std::uint32_t label) {
  ++counted_;
  agreeing_ += matcher_.label_of(first_fields(fields, layout_.grammar)) == label ? 1 : 0;
  for (const std::size_t depth : depths())
    ++counts_[std::string(first_fields(fields, depth))][label];
}

std::span<const std::uint32_t> LabelMap::labels_of(std::string_view fields) {
  const std::string_view grammar = first_fields(fields, layout_.grammar);
  const std::uint32_t id = grammars_.intern(grammar);
  if (id == chosen_.size()) chosen_.push_back(choose(grammar));
  return chosen_[id];
}

std::vector<std::uint32_t> LabelMap::choose(std::string_view grammar) {
  const std::optional<std::uint32_t> named = matcher_.label_of(grammar);
  if (shares_names() && named) return {*named};
  // Where there are names to go by, a few misread words must not outvote them.
  const std::size_t enough = shares_names() ? 30 : 3;
  for (const std::size_t depth : depths()) {
    if (shares_names() && depth < layout_.part_of_speech) break;
    const auto found = counts_.find(first_fields(grammar, depth));
    if (found == counts_.end()) continue;
    std::size_t total = 0;
    std::size_t most = 0;
    for (const auto& [label, count] : found->second) {
      total += count;
      most = std::max(most, count);
    }
    if (total < enough && depth > 0) continue;
    std::vector<std::uint32_t> often;
    for (const auto& [label, count] : found->second) {
      if (8 * count >= most) often.push_back(label);
    }
    return often;
  }
  return {own_label(grammar)};
}

std::uint32_t LabelMap::own_label(std::string_view grammar) {
  const std::string label = label_from_fields(
      first_fields(grammar, std::min(parts_, layout_.part_of_speech)), separator_);
  const std::uint32_t id = std::ranges::find(labels_, label) - labels_.begin();
  if (id == labels_.size()) labels_.push_back(label);
  return id;
}

}  // namespace suitei::crf
