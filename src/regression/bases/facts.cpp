#include "regression/bases/facts.h"

#include <set>

#include "regression/bases/levels.h"

namespace suitei::regression::detail {

void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  const double gap = other.mean - mean;
  const double share = other.count / (count + other.count);
  squares += other.squares + gap * gap * share * count;
  mean += gap * share;
  count += other.count;
}

void DataFacts::merge(const DataFacts& other) {
  for (auto& [name, ours] : columns) {
    const io::ColumnSketch& theirs = other.column(name);
    if (ours.type == io::ColumnType::unknown) ours = theirs;
    if (ours.type != io::ColumnType::text || theirs.type != ours.type) continue;
    const std::set known(ours.levels.begin(), ours.levels.end());
    std::ranges::copy_if(theirs.levels, std::back_inserter(ours.levels),
                         [&](const std::string& level) { return !known.contains(level); });
  }
  for (const auto& [label, range] : other.ranges) ranges[label].cover(range);
  for (const auto& [label, sums] : other.moments) moments[label].merge(sums);
  for (const auto& [label, sample] : other.samples) {
    for (const double value : sample.sorted()) samples[label].add(value);
  }
  for (const auto& [label, theirs] : other.knots) {
    const std::size_t count = knots.try_emplace(label, theirs).first->second.plain.size();
    if (samples[label].size() > 0) place_knots(label, std::max(count, theirs.plain.size()));
  }
  for (const std::string& value : other.outcomes) {
    if (std::ranges::count(outcomes, value) == 0) outcomes.push_back(value);
  }
  for (const auto& [name, theirs] : other.group_levels) {
    std::vector<std::string>& levels = group_levels[name];
    levels.insert(levels.end(), theirs.begin(), theirs.end());
    sort_levels(levels, column(name).levels);
  }
}

void DataFacts::place_knots(const std::string& label, std::size_t count) {
  const Interval range = ranges[label];
  knots[label] = detail::place_knots(samples[label], range.from, range.to, count);
}

const io::ColumnSketch& DataFacts::column(const std::string& name) const {
  static const io::ColumnSketch unknown;
  const auto found = columns.find(name);
  return found == columns.end() ? unknown : found->second;
}

}  // namespace suitei::regression::detail
