#include "crf/sources/word_classes.h"

#include <algorithm>
#include <numeric>

#include "crf/features/builtin.h"
#include "crf/features/word_forms.h"
#include "io/container/container.h"

namespace suitei::crf {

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

void WordClasses::add_rules(TemplateRules& rules, const BuiltinVariant& variant,
                            std::size_t source) const {
  if (variant.by_characters) return;
  const NamedView word_class = looked_up("class", source);
  for (const int at : {-1, 0, 1, 2}) add_conjunction(rules, {{word_class, at}});
  add_conjunction(rules, {{word_class, 0}, {shape_view(), 0}});
  // An analyser goes without the pairs, which cost it much speed and gain it little.
  if (variant.segmented) return;
  add_conjunction(rules, {{word_class, 0}, {word_class, 1}});
  add_conjunction(rules, {{lower_view(), -1}, {word_class, 0}});
  add_conjunction(rules, {{lower_view(), 0}, {word_class, 1}});
}

std::string_view WordClasses::look_up(std::string_view word, int /*detail*/) const {
  return classes_.find(folded(word)).value_or("?");
}

FeatureSource::Jackknifed WordClasses::jackknife(const TrainingText& text,
                                                 std::vector<Warning>& /*warnings*/) const {
  const LabelCounts* counts = text.label_counts();
  if (counts == nullptr || !counts->has_words()) return {};
  // A warm start's classes stay for the words that the new data lacks.
  WordTable all = counts->classes();
  all.add_missing(classes_);
  Jackknifed result{std::make_shared<WordClasses>(std::move(all)), {}, /*parts_by_words=*/true};
  for (std::size_t part = 0; part < jackknife_parts; ++part)
    result.by_part.push_back(std::make_shared<WordClasses>(counts->classes(part)));
  return result;
}

}  // namespace suitei::crf
