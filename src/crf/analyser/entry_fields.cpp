#include "crf/analyser/entry_fields.h"

#include <algorithm>

#include "crf/text/word_list.h"
#include "io/text/scanning.h"
#include "suitei/crf/segment.h"

namespace suitei::crf {

FieldLayout FieldLayout::of_width(std::size_t width) {
  if (width == 7) return {width, 2, 4, 4, 5};                 // JUMAN
  if (width >= 9 && width <= 11) return {width, 4, 6, 6, 7};  // IPAdic, NEologd and NAIST-jdic
  if (width == 17) return {width, 4, 6, 7, 9};                // UniDic 2.1.2, by pronunciation
  if (width == 26) return {width, 4, 6, 7, 17};               // unidic-lite
  if (width == 29) return {width, 4, 6, 7, 20};               // UniDic 2.2 and later
  return {.width = width, .grammar = std::min<std::size_t>(width, 4)};
}

std::string_view first_fields(std::string_view fields, std::size_t count) {
  if (count == 0) return fields.substr(0, 0);
  bool is_quoted = false;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    is_quoted = is_quoted != (fields[at] == '"');
    if (fields[at] == ',' && !is_quoted && --count == 0) return fields.substr(0, at);
  }
  return fields;
}

std::size_t count_fields(std::string_view fields) {
  std::size_t count = 1;
  while (first_fields(fields, 1).size() < fields.size()) {
    fields.remove_prefix(first_fields(fields, 1).size() + 1);
    ++count;
  }
  return count;
}

std::string field_at(std::string_view fields, std::size_t index) {
  fields.remove_prefix(first_fields(fields, index).size());
  if (index > 0 && !take(fields, ",")) return {};
  const std::string_view field = trim_start(first_fields(fields, 1));
  return field == "*" ? "" : without_quotes(field);
}

std::string label_from_fields(std::string_view fields, char separator) {
  std::string label;
  for (std::size_t index = 0, count = count_fields(fields); index < count; ++index) {
    const std::string field = field_at(fields, index);
    if (!field.empty() && !label.empty()) label += separator;
    label += field;
  }
  return label.empty() ? "*" : label;
}

// UniDic tells homonyms apart after a hyphen, as in コーヒー-coffee.
std::string lemma_of(std::string_view entry) {
  constexpr std::size_t unidic_width = 17;
  const FieldLayout layout = FieldLayout::of_width(count_fields(entry));
  const std::string lemma = field_at(entry, layout.lemma);
  return layout.width >= unidic_width ? lemma.substr(0, lemma.find('-', 1)) : lemma;
}

std::string reading_of(std::string_view entry) {
  return field_at(entry, FieldLayout::of_width(count_fields(entry)).reading);
}

LabelMatcher::LabelMatcher(std::span<const std::string> labels) {
  for (const std::string& label : labels) labels_.intern(label);
}

std::optional<std::uint32_t> LabelMatcher::label_of(std::string_view grammar) {
  const std::uint32_t id = grammars_.intern(grammar);
  if (id < answers_.size()) return answers_[id];
  std::optional<std::uint32_t>& best = answers_.emplace_back();
  for (std::uint32_t label = 0; label < labels_.size(); ++label) {
    if (has_label(grammar, labels_[label]) &&
        (!best || labels_[label].size() > labels_[*best].size())) {
      best = label;
    }
  }
  return best;
}

std::optional<std::uint32_t> LabelMatcher::label_of(const DictionaryEntry& entry) {
  if (entry.is_mecab()) {
    const std::size_t grammar = FieldLayout::of_width(entry.fields.size()).grammar;
    return label_of(first_fields(entry.joined_fields(), grammar));
  }
  const std::uint32_t label =
      entry.fields.empty() ? StringIndex::absent : labels_.find(entry.fields[0]);
  return label == StringIndex::absent ? std::nullopt : std::optional(label);
}

}  // namespace suitei::crf
