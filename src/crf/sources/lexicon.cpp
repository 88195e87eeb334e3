#include "crf/sources/lexicon.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <map>
#include <ranges>

#include "base/string_table.h"
#include "base/text.h"
#include "crf/features/word_forms.h"
#include "crf/text/dictionary_file.h"
#include "io/container/container.h"
#include "suitei/crf/warnings.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

struct LexiconEntry {
  std::string key;
  std::uint16_t type;
  std::uint32_t file;
  auto operator<=>(const LexiconEntry&) const = default;
};

struct NameMark {
  std::size_t token;
  std::uint16_t type;
  char place;
  auto operator<=>(const NameMark&) const = default;
};

void add_name_marks(Range tokens, std::uint16_t type, std::vector<NameMark>& marks) {
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    marks.push_back({t, type, "IEBS"[(t == tokens.begin ? 2 : 0) + (t + 1 == tokens.end ? 1 : 0)]});
  }
}

}  // namespace

Lexicon::Lexicon(std::span<const std::string> paths, std::string_view encoding) {
  StringTable types;
  std::vector<LexiconEntry> entries;
  for (const std::string& path : paths) {
    const std::string file_name = std::filesystem::path(path).filename().string();
    const std::string usual_type = file_name.substr(0, file_name.find('.'));
    const auto number = static_cast<std::uint32_t>(files_.size());
    File& file = files_.emplace_back(File{path, {}, {}});
    const auto add = [&](const DictionaryEntry& entry) {
      std::string key;
      append_name_key(entry.word, key);
      if (key.empty()) return;
      const std::string type = entry.is_mecab()       ? tag_of(entry.fields, 2)
                               : entry.fields.empty() ? usual_type
                                                      : std::string(entry.fields[0]);
      entries.push_back({std::move(key), static_cast<std::uint16_t>(types.intern(type)), number});
      if (types.size() > limits::name_types) {
        throw InputError(entry.line, fmt::format("found more than {} types", limits::name_types),
                         "write a name, and after a tab its type, such as LOC");
      }
      if (!file.example.empty()) return;
      file.example = fmt::format("line {} was read as the name '{}', of the type '{}'",
                                 entry.line.line, printable(entry.word), printable(type));
    };
    read_dictionary(path, encoding, add,
                    [&](const Warning& warning) { reading_warnings_.push_back(warning); });
    if (file.example.empty()) throw InputError({path}, "the file has no names");
  }
  std::ranges::sort(entries);
  struct Arrays {
    std::string keys;
    std::vector<std::uint32_t> starts = {0};
    std::vector<std::uint16_t> type_ids;
  };
  const auto arrays = std::make_shared<Arrays>();
  for (File& file : files_) file.has_entry.resize(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto& [key, type, file] = entries[i];
    if (i == 0 || type != entries[i - 1].type || key != entries[i - 1].key) {
      arrays->starts.push_back(arrays->keys.append(key).size());
      arrays->type_ids.push_back(type);
    }
    files_[file].has_entry[arrays->type_ids.size() - 1] = true;
  }
  if (arrays->keys.size() > UINT32_MAX) throw InputError("the lexicons are larger than 4 GiB");
  types_ = types.to_strings();
  keys_ = arrays->keys;
  starts_ = arrays->starts;
  type_ids_ = arrays->type_ids;
  storage_ = arrays;
}

Lexicon::Lexicon(const io::Container& container)
    : types_(container.strings("lexicon.types")),
      keys_(container.array<char>("lexicon.keys")),
      starts_(container.array<std::uint32_t>("lexicon.starts")),
      type_ids_(container.array<std::uint16_t>("lexicon.type_ids")),
      storage_(std::make_shared<io::Blob>(container.blob())) {
  container.require(
      starts_.size() == size() + 1 && std::ranges::is_sorted(starts_) &&
          starts_.back() == keys_.size() &&
          std::ranges::all_of(type_ids_, [&](std::size_t id) { return id < types_.size(); }),
      "lexicon");
}

void Lexicon::save(io::ContainerWriter& writer) const {
  writer.add_strings("lexicon.types", types_);
  writer.add("lexicon.keys", keys_);
  writer.add("lexicon.starts", starts_);
  writer.add("lexicon.type_ids", type_ids_);
}

Range Lexicon::narrow(Range entries, std::string_view prefix) const {
  const auto first_not = [&](std::size_t begin, auto holds) {
    return *std::ranges::partition_point(std::views::iota(begin, entries.end), holds,
                                         [&](std::size_t entry) { return key(entry); });
  };
  const std::size_t begin =
      first_not(entries.begin, [&](std::string_view key) { return key < prefix; });
  if (begin == entries.end || !key(begin).starts_with(prefix)) return {};
  return {begin, first_not(begin, [&](std::string_view key) { return key.starts_with(prefix); })};
}

std::optional<std::size_t> Lexicon::find(std::string_view key) const {
  const Range found = narrow({0, size()}, key);
  return found.size() > 0 && this->key(found.begin) == key ? std::optional(found.begin)
                                                           : std::nullopt;
}

std::vector<Lexicon::Match> Lexicon::find_matches(const Sequence& sequence) const {
  std::string text;
  std::vector<std::size_t> starts = {0};
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.columns().count(t) > 0) append_name_key(sequence.columns().at(t, 0), text);
    starts.push_back(text.size());
  }

  std::vector<Match> matches;
  std::size_t covered = 0;
  for (std::size_t begin = 0; begin < sequence.size(); ++begin) {
    if (starts[begin] == starts[begin + 1]) continue;
    Range entries{0, size()};
    std::optional<std::size_t> longest;
    for (std::size_t end = begin + 1; end <= sequence.size() && entries.size() > 0; ++end) {
      if (starts[end] == starts[end - 1]) continue;
      const std::string_view words = Extent{starts[begin], starts[end]}.of(text);
      entries = narrow(entries, words);
      if (end <= covered || entries.size() == 0 || key(entries.begin) != words) continue;
      if (std::ranges::binary_search(hidden_, entries.begin)) continue;
      longest = entries.begin;
      covered = end;
    }
    for (std::size_t entry = longest.value_or(size());
         entry < size() && key(entry) == key(*longest); ++entry) {
      matches.push_back({{begin, covered}, entry});
    }
  }
  return matches;
}

std::string Lexicon::attribute(char place, std::string_view type) {
  return fmt::format("lexicon={}-{}", place, type);
}

void Lexicon::add_attributes(const Sequence& sequence, Sequence& out) const {
  std::vector<NameMark> marks;
  for (const Match& match : find_matches(sequence))
    add_name_marks(match.tokens, type_ids_[match.entry], marks);
  std::ranges::sort(marks);
  marks.erase(std::unique(marks.begin(), marks.end()), marks.end());
  for (const auto [token, type, place] : marks) {
    while (out.size() <= token) out.add_token();
    const TokenTexts& columns = sequence.columns();
    const std::string shape = shape_of(columns.count(token) > 0 ? columns.at(token, 0) : "");
    out.add_attribute(attribute(place, types_[type]));
    out.add_attribute(fmt::format("lexicon|shape={}-{}|{}", place, types_[type], shape));
  }
}

void Lexicon::review(const TrainingText& text, std::vector<Warning>& warnings) const {
  warnings.insert(warnings.end(), reading_warnings_.begin(), reading_warnings_.end());
  for (const File& file : files_) {
    const auto has_match = [&](const Sequence& words) {
      return std::ranges::any_of(find_matches(words),
                                 [&](const Match& match) { return file.has_entry[match.entry]; });
    };
    if (text.any_sequence(has_match)) continue;
    warnings.push_back(warning::no_matches(fmt::format(
        "{}: none of its names is found in the training data, so nothing is learnt from it; {}",
        file.name, file.example)));
  }
}

// An entity that stands in one part of the data alone is like one that is new at tagging time. A
// lexicon drawn from the training entities would lack new ones, so that part must not see its name.
// An independent lexicon knows such entities as well as it will know new ones, and is left alone.
// One that knows nearly all may be either, or a mixture; hiding half teaches the model to use it
// without depending on it.
FeatureSource::Jackknifed Lexicon::jackknife(const TrainingText& text,
                                             std::vector<Warning>& warnings) const {
  constexpr double nearly_all = 0.9;
  std::map<std::string, unsigned> parts_by_key;
  text.for_each_entity(
      [&](const std::string& key, std::size_t part) { parts_by_key[key] |= 1U << part; });
  std::size_t known = 0;
  std::size_t rare = 0;
  std::vector<std::pair<std::size_t, int>> rare_entries;
  for (const auto& [key, parts] : parts_by_key) {
    const std::optional<std::size_t> entry = find(key);
    known += entry ? 1 : 0;
    if (!std::has_single_bit(parts)) continue;
    ++rare;
    if (entry) rare_entries.emplace_back(*entry, std::countr_zero(parts));
  }
  const bool is_drawn = 2 * known > size();
  const bool knows_nearly_all =
      static_cast<double>(rare_entries.size()) >= nearly_all * static_cast<double>(rare);
  if (rare_entries.empty() || (!is_drawn && !knows_nearly_all)) return {};
  warnings.push_back(warning::lexicon_from_training(fmt::format(
      "the lexicon holds {} of the {} rare entities in the training data, so it may have been "
      "drawn from them; training hid {}, to learn how to find names that it lacks",
      rare_entries.size(), rare, is_drawn ? "those" : "half of those")));

  std::vector<Lexicon> by_part(jackknife_parts, *this);
  for (std::size_t i = 0; i < rare_entries.size(); i += is_drawn ? 1 : 2)
    by_part[rare_entries[i].second].hidden_.push_back(rare_entries[i].first);
  Jackknifed result;
  for (Lexicon& part : by_part)
    result.by_part.push_back(std::make_shared<Lexicon>(std::move(part)));
  return result;
}

}  // namespace suitei::crf
