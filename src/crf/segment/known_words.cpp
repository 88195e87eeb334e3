#include "crf/segment/known_words.h"

#include <algorithm>
#include <utility>

#include "crf/analyser/characters.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

template <class T>
void sort_distinct(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

void KnownWords::add_fact(std::uint32_t node, Fact fact) {
  firsts_.resize(trie.size());
  fact.next = std::exchange(firsts_[node], facts_.size());
  facts_.push_back(fact);
}

void KnownWords::add_entry(const DictionaryEntry& entry) {
  thread_local Characters characters;
  characters.assign(entry.word);
  if (characters.size() == 0) return;
  std::string_view cost = entry.is_mecab() ? entry.numbers[2] : "";
  width = std::max(width, entry.fields.size());
  add_fact(
      trie.add(characters.own_codes()),
      {.tag = tags_.intern(tag_of(entry.fields, 2)),
       .fine_tag = tags_.intern(tag_of(entry.fields, 4)),
       .entry = entry.fields.empty() ? std::nullopt : std::optional(fields.add_entry(entry.fields)),
       .cost = static_cast<float>(take_number(cost).value_or(0))});
}

void KnownWords::add_use(std::span<const std::uint32_t> codes, std::string_view label,
                         std::size_t part) {
  const std::uint32_t node = trie.add(codes);
  const std::uint32_t tag = tags_.intern(label);
  for (std::uint32_t at = first_fact(node); at != 0; at = facts_[at].next) {
    if (facts_[at].parts == 0 || facts_[at].tag != tag) continue;
    facts_[at].parts |= 1U << part;
    return;
  }
  add_fact(node, {.tag = tag, .parts = 1U << part});
}

void KnownWords::list_tags(std::uint32_t node, std::optional<std::size_t> without,
                           std::vector<std::uint32_t>& tags) const {
  tags.clear();
  for (std::uint32_t at = first_fact(node); at != 0; at = facts_[at].next) {
    const Fact& fact = facts_[at];
    if (without && fact.parts == 1U << *without) continue;
    // Even ids are the dictionary's and odd ones the corpus's; 0 and 1 stand for any tag.
    const std::uint32_t source = fact.parts == 0 ? 0 : 1;
    tags.insert(tags.end(), {source, 2 * (fact.tag + 1) + source});
  }
  sort_distinct(tags);
}

std::string KnownWords::dictionary_tags(std::uint32_t node, bool fine) const {
  std::vector<std::string_view> names;
  for (std::uint32_t at = first_fact(node); at != 0; at = facts_[at].next) {
    if (facts_[at].parts == 0) names.push_back(tags_[fine ? facts_[at].fine_tag : facts_[at].tag]);
  }
  sort_distinct(names);
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : "/").append(name);
  return names.empty() ? "?" : text;
}

std::uint32_t KnownWords::store_entries(std::uint32_t node) {
  std::vector<std::pair<float, std::uint32_t>> by_cost;
  for (std::uint32_t at = first_fact(node); at != 0; at = facts_[at].next) {
    if (facts_[at].entry) by_cost.emplace_back(facts_[at].cost, *facts_[at].entry);
  }
  std::ranges::sort(by_cost);
  std::vector<std::uint32_t> entries;
  for (const auto& [cost, entry] : by_cost) entries.push_back(entry);
  return entries.empty() ? 0 : fields.add_word(entries);
}

}  // namespace suitei::crf
