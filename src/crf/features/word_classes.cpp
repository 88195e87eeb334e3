#include "crf/features/word_classes.h"

#include <algorithm>
#include <numeric>

#include "crf/features/lexicon.h"

namespace suitei::crf {

std::uint32_t entity_hash(std::string_view words) {
  std::string key;
  Lexicon::append_key(words, key);
  return hash_string(key);
}

LabelCounts::LabelCounts(const io::Container& container) {
  add_entities(container.array<std::uint32_t>("label_counts.entities"));
  for (const std::string& pair : container.strings("label_counts.pairs")) pairs_.intern(pair);
  const std::span cells = container.array<std::uint32_t>("label_counts.cells");
  cells_.assign(cells.begin(), cells.end());
  bool is_whole = cells_.size() == pairs_.size() * row_size;
  for (std::size_t id = 0; is_whole && id < pairs_.size(); ++id) {
    is_whole = cells_[id * row_size] < pairs_[id].size();
  }
  container.require(is_whole, "label counts");
}

void LabelCounts::save(io::ContainerWriter& writer) const {
  writer.add_strings("label_counts.pairs", pairs_.to_strings());
  writer.add("label_counts.cells", cells_);
  writer.add("label_counts.entities", entities_);
}

void LabelCounts::add(std::string_view word, std::string_view label, std::size_t part,
                      std::uint32_t count) {
  const std::size_t row = row_size * pairs_.intern(std::string(word).append("\t").append(label));
  cells_.resize(row_size * pairs_.size());
  cells_[row] = word.size();
  cells_[row + 1 + part] += count;
}

void LabelCounts::add_entities(std::span<const std::uint32_t> hashes) {
  entities_.insert(entities_.end(), hashes.begin(), hashes.end());
  std::ranges::sort(entities_);
  entities_.erase(std::unique(entities_.begin(), entities_.end()), entities_.end());
}

void LabelCounts::add(const LabelCounts& other) {
  add_entities(other.entities_);
  for (std::size_t id = 0; id < other.pairs_.size(); ++id) {
    const std::uint32_t* row = &other.cells_[id * row_size];
    for (std::size_t part = 0; part < jackknife_parts; ++part) {
      add(other.pairs_[id].substr(0, row[0]), other.pairs_[id].substr(row[0] + 1), part,
          row[1 + part]);
    }
  }
}

WordTable LabelCounts::classes(std::optional<std::size_t> without) const {
  // Rarer labels are mostly slips, and would give each common word a class of its own.
  constexpr double least_share = 0.03;
  struct Use {
    std::string_view label;
    std::uint64_t count;
  };
  StringTable words;
  std::vector<std::vector<Use>> uses;
  for (std::size_t id = 0; id < pairs_.size(); ++id) {
    const std::span row = std::span(cells_).subspan(id * row_size, row_size);
    const std::uint64_t count = std::reduce(row.begin() + 1, row.end(), std::uint64_t{0}) -
                                (without ? row[1 + *without] : 0);
    if (count == 0) continue;
    const std::uint32_t word = words.intern(pairs_[id].substr(0, row[0]));
    uses.resize(words.size());
    uses[word].push_back({pairs_[id].substr(row[0] + 1), count});
  }
  WordTable table;
  std::string name;
  for (std::size_t word = 0; word < words.size(); ++word) {
    const auto most = static_cast<double>(std::ranges::max(uses[word], {}, &Use::count).count);
    std::ranges::sort(uses[word], {}, &Use::label);
    name.clear();
    for (const Use& use : uses[word]) {
      if (static_cast<double>(use.count) < least_share * most) continue;
      name.append(name.empty() ? "" : "|").append(use.label);
    }
    table.add(words[word], name);
  }
  return table;
}

}  // namespace suitei::crf
