#include "regression/diagnostics/absorbed_counts.h"

#include <algorithm>
#include <numeric>

namespace suitei::regression::detail {

AbsorbedCounts::AbsorbedCounts(const Fitted& fitted, std::size_t ways)
    : ways_(ways),
      observations_(fitted.summary.observations),
      terms_(observations_ - fitted.summary.residual_df) {
  if (!fitted.absorption) return;
  for (const Absorption::Factor& factor : fitted.absorption->factors)
    terms_ -= static_cast<double>(degrees_.emplace_back(factor.degrees));
  is_nested_.assign(degrees_.size() * ways, 1);
  sizes_.resize(fitted.absorption->weights.size());
  clusters_.resize(sizes_.size() * ways);
}

void AbsorbedCounts::add(std::span<const std::uint32_t> cells,
                         std::span<const std::uint32_t> clusters, double frequency) {
  for (std::size_t factor = 0; factor < cells.size(); ++factor) {
    for (std::size_t way = 0; way < ways_; ++way) {
      if (is_nested_[factor * ways_ + way] == 0) continue;
      std::uint32_t& last = clusters_[cells[factor] * ways_ + way];
      if (sizes_[cells[factor]] > 0 && last != clusters[way]) is_nested_[factor * ways_ + way] = 0;
      last = clusters[way];
    }
    sizes_[cells[factor]] += frequency;
  }
}

void AbsorbedCounts::hold(std::span<const std::uint32_t> cells, double frequency) {
  held_cells_.insert(held_cells_.end(), cells.begin(), cells.end());
  held_frequencies_.push_back(frequency);
}

bool AbsorbedCounts::remove_if_alone(std::size_t held) {
  const auto cells = std::span(held_cells_).subspan(held * degrees_.size(), degrees_.size());
  const double frequency = held_frequencies_[held];
  const auto alone = std::ranges::find_if(
      cells, [&](std::uint32_t cell) { return sizes_[cell] < frequency * (1 + 1e-9); });
  if (frequency > 1 || alone == cells.end()) return false;
  std::size_t& degrees = degrees_[alone - cells.begin()];
  degrees -= std::min<std::size_t>(degrees, 1);
  for (const std::uint32_t cell : cells) sizes_[cell] -= frequency;
  observations_ -= frequency;
  return true;
}

// The sweeps go in both directions by turns, so a chain of rows goes in few, whatever its order.
std::vector<std::size_t> AbsorbedCounts::remove_singletons() {
  std::vector<std::size_t> left(held_frequencies_.size());
  std::iota(left.begin(), left.end(), 0);
  while (std::erase_if(left, [&](std::size_t held) { return remove_if_alone(held); }) > 0)
    std::ranges::reverse(left);
  std::ranges::sort(left);
  return left;
}

double AbsorbedCounts::parameters() const {
  std::size_t count = 0;
  for (std::size_t factor = 0; factor < degrees_.size(); ++factor) {
    if (std::ranges::count(std::span(is_nested_).subspan(factor * ways_, ways_), 1) == 0)
      count += degrees_[factor];
  }
  return terms_ + static_cast<double>(count);
}

}  // namespace suitei::regression::detail
