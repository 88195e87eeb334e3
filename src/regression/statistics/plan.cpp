#include <algorithm>
#include <cmath>
#include <set>

#include "regression/statistics/accumulate.h"

namespace suitei::regression::detail {

SharedInputs::SharedInputs(std::span<const SharedBasis> bases) {
  std::map<std::string, std::size_t> indices;
  for (const SharedBasis& basis : bases) {
    auto& positions = positions_.emplace_back();
    for (const Input& input : basis->inputs) {
      const auto [entry, is_new] = indices.emplace(input.name, inputs_.size());
      if (is_new) inputs_.push_back(input);
      if (input.numeric) inputs_[entry->second].numeric = true;
      positions.emplace_back(entry->second);
    }
  }
  for (const auto& positions : positions_) {
    const std::set<std::optional<std::size_t>> own(positions.begin(), positions.end());
    auto& others = others_.emplace_back();
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      if (!own.contains(input)) others.push_back(input);
    }
  }
}

bool SharedInputs::lacks_other_input(std::size_t basis, const Chunk& chunk, std::size_t row) const {
  return std::ranges::any_of(others_[basis], [&](std::size_t input) {
    const ColumnView& column = chunk.columns[input];
    return column.is_numeric() ? std::isnan(column.number(row)) : column.text[row].empty();
  });
}

}  // namespace suitei::regression::detail
