#include "crf/segment/user_dictionary.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "base/text.h"
#include "crf/segment/characters.h"
#include "crf/text/dictionary_file.h"
#include "suitei/crf/warnings.h"

namespace suitei::crf {
namespace {

/// What stands before the first comma or hyphen of a label or a row's fields.
std::string_view first_part(std::string_view tag) { return tag.substr(0, tag.find_first_of(",-")); }

}  // namespace

UserDictionary::UserDictionary(const std::filesystem::path& path, std::string_view encoding,
                               std::vector<std::string> labels,
                               const std::function<void(const Warning&)>& on_warning)
    : labels_(std::move(labels)) {
  // A label can fit an entry only if their first parts agree.
  std::multimap<std::string_view, std::uint32_t> by_first_part;
  for (std::uint32_t id = 0; id < labels_.size(); ++id)
    by_first_part.emplace(first_part(labels_[id]), id);
  Characters characters;
  std::size_t foreign = 0;
  std::string first_foreign;
  const auto add = [&](const DictionaryEntry& given) {
    characters.assign(given.word);
    if (characters.size() == 0) return;
    const std::uint32_t node = trie_.add(characters.own_codes());
    last_entries_.resize(trie_.size());
    const std::uint32_t earlier = std::exchange(last_entries_[node], entries_.size());
    Entry& entry = entries_.emplace_back(Entry{earlier, {}, {}});
    if (given.fields.empty()) return;
    std::string_view tag = given.fields[0];
    if (given.is_mecab) {
      const std::size_t begin = fields_.size();
      for (const std::string_view field : given.fields) fields_.append(field) += ',';
      entry.fields = {begin, fields_.size() - 1};
      tag = std::string_view(fields_).substr(begin, entry.fields.size());
    }
    entry.labels.begin = label_ids_.size();
    for (auto [at, end] = by_first_part.equal_range(first_part(tag)); at != end; ++at) {
      const std::string& label = labels_[at->second];
      if (given.is_mecab ? has_label(tag, label) : tag == label) label_ids_.push_back(at->second);
    }
    entry.labels.end = label_ids_.size();
    if (entry.labels.size() > 0) return;
    // A MeCab dictionary's tags need not be the model's.
    if (!given.is_mecab) {
      throw InputError(given.line, fmt::format("the model has no label '{}'", printable(tag)),
                       "suitei inspect MODEL lists the labels");
    }
    if (foreign++ > 0) return;
    first_foreign = fmt::format("{}:{}: the model has no label for '{}'", given.line.file,
                                given.line.line, printable(tag));
  };
  read_dictionary(path, encoding, add, on_warning);
  if (foreign > 0 && on_warning) {
    on_warning(
        warning::unknown_tags(fmt::format("{} (such entries: {}); it labels these words itself, "
                                          "and only their fields have the dictionary's tag",
                                          first_foreign, foreign)));
  }
}

std::size_t UserDictionary::longest_prefix(std::span<const std::uint32_t> codes) const {
  std::size_t longest = 0;
  trie_.for_prefixes(codes, [&](std::size_t length, std::uint32_t node) {
    if (last_entry(node) != 0) longest = length;
  });
  return longest;
}

std::uint32_t UserDictionary::last_entry(std::string_view word) const {
  thread_local Characters characters;
  characters.assign(word);
  std::uint32_t found = 0;
  trie_.for_prefixes(characters.own_codes(), [&](std::size_t length, std::uint32_t node) {
    if (length == characters.size()) found = last_entry(node);
  });
  return found;
}

void UserDictionary::allow_labels(std::string_view word, Sequence& sequence) const {
  for (std::uint32_t at = last_entry(word); at != 0; at = entries_[at].earlier) {
    for (auto [i, end] = entries_[at].labels; i < end; ++i)
      sequence.allow_label(labels_[label_ids_[i]]);
  }
}

bool UserDictionary::append_fields(std::string_view word, std::string_view label,
                                   std::string& out) const {
  std::string_view first;
  std::string_view first_with_label;
  for (std::uint32_t at = last_entry(word); at != 0; at = entries_[at].earlier) {
    const Range fields = entries_[at].fields;
    if (fields.size() == 0) continue;
    first = std::string_view(fields_).substr(fields.begin, fields.size());
    if (has_label(first, label)) first_with_label = first;
  }
  out += first_with_label.empty() ? first : first_with_label;
  return !first.empty();
}

}  // namespace suitei::crf
