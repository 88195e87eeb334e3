#include "crf/features/lexicon.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/string_table.h"
#include "crf/features/word_forms.h"
#include "crf/text/dictionary_file.h"
#include "crf/text/unicode.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

using LexiconEntry = std::pair<std::string, std::uint16_t>;

void read_names(const std::filesystem::path& path, std::string_view encoding, StringTable& types,
                std::vector<LexiconEntry>& entries) {
  const std::string file_name = path.filename().string();
  const std::string_view usual_type = std::string_view(file_name).substr(0, file_name.find('.'));
  const std::size_t before = entries.size();
  io::TextReader reader(path, encoding);
  for (io::TextBlock block; reader.read(block);) {
    Location line{reader.name(), block.first_line};
    for (std::string_view rest = block.text; !rest.empty(); ++line.line) {
      std::string_view fields = line.excerpt = take_line(rest);
      std::string key;
      Lexicon::append_key(take_until(fields, '\t'), key);
      if (key.empty()) continue;
      const std::string_view type = trim_end(trim_start(take_until(fields, '\t')));
      entries.emplace_back(std::move(key), types.intern(type.empty() ? usual_type : type));
      if (entries.back().first.size() > limits::name_bytes) {
        throw InputError(line, fmt::format("the name is longer than {} bytes", limits::name_bytes),
                         "write one name on each line");
      }
      if (types.size() > limits::name_types) {
        throw InputError(line, fmt::format("found more than {} types", limits::name_types),
                         "write a name, and after a tab its type, such as LOC");
      }
    }
  }
  if (entries.size() == before) throw InputError({reader.name()}, "the file has no names");
}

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

void copy_token(const Sequence& from, std::size_t t, Sequence& to) {
  to.add_token();
  for (std::size_t i = 0; i < from.columns().count(t); ++i) to.add_column(from.columns().at(t, i));
  for (std::size_t i = 0; i < from.attributes().count(t); ++i) {
    to.add_attribute(from.attributes().at(t, i), from.value(t, i));
  }
}

}  // namespace

Lexicon::Lexicon(std::span<const std::string> paths, std::string_view encoding) {
  StringTable types;
  std::vector<LexiconEntry> entries;
  const auto add_entry = [&](const DictionaryEntry& entry) {
    std::string key;
    append_key(entry.word, key);
    if (!key.empty()) entries.emplace_back(std::move(key), types.intern(tag_of(entry.fields, 2)));
    if (types.size() > limits::name_types)
      throw InputError(entry.line, fmt::format("found more than {} types", limits::name_types));
  };
  for (const std::string& path : paths) {
    is_mecab_dictionary(path) ? read_dictionary(path, encoding, add_entry)
                              : read_names(path, encoding, types, entries);
  }
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  own_starts_.push_back(0);
  for (const auto& [key, type] : entries) {
    own_keys_ += key;
    own_starts_.push_back(own_keys_.size());
    own_type_ids_.push_back(type);
  }
  if (own_keys_.size() > UINT32_MAX) throw InputError("the lexicons are larger than 4 GiB");
  types_ = types.to_strings();
  keys_ = own_keys_;
  starts_ = own_starts_;
  type_ids_ = own_type_ids_;
}

Lexicon::Lexicon(const io::Container& container)
    : types_(container.strings("lexicon.types")),
      keys_(container.array<char>("lexicon.keys")),
      starts_(container.array<std::uint32_t>("lexicon.starts")),
      type_ids_(container.array<std::uint16_t>("lexicon.type_ids")) {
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

void Lexicon::append_key(std::string_view words, std::string& key) {
  std::string buffer;
  const std::string folded_words = folded(normalized(words, buffer));
  for (std::string_view rest = folded_words; !rest.empty();) {
    const Character next = first_character(rest);
    if (next.kind != CharacterKind::space) key += rest.substr(0, next.size);
    rest.remove_prefix(next.size);
  }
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

const Sequence& Lexicon::mark(const Sequence& sequence, Sequence& buffer,
                              const std::function<bool(std::size_t)>& is_hidden) const {
  std::string text;
  std::vector<std::size_t> starts = {0};
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.columns().count(t) > 0) append_key(sequence.columns().at(t, 0), text);
    starts.push_back(text.size());
  }

  // The longest name from each token, unless it lies inside an earlier one.
  std::vector<NameMark> marks;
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
      if (is_hidden && is_hidden(entries.begin)) continue;
      longest = entries.begin;
      covered = end;
    }
    for (std::size_t entry = longest.value_or(size());
         entry < size() && key(entry) == key(*longest); ++entry) {
      add_name_marks({begin, covered}, type_ids_[entry], marks);
    }
  }
  if (marks.empty()) return sequence;

  std::ranges::sort(marks);
  marks.erase(std::unique(marks.begin(), marks.end()), marks.end());
  buffer.clear();
  buffer.set_origin(sequence.file(), sequence.line());
  auto mark = marks.begin();
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    copy_token(sequence, t, buffer);
    for (; mark != marks.end() && mark->token == t; ++mark) {
      const std::string_view word =
          sequence.columns().count(t) > 0 ? sequence.columns().at(t, 0) : "";
      const std::string& type = types_[mark->type];
      buffer.add_attribute(fmt::format("lexicon={}-{}", mark->place, type));
      buffer.add_attribute(
          fmt::format("lexicon|shape={}-{}|{}", mark->place, type, shape_of(word)));
    }
  }
  return buffer;
}

}  // namespace suitei::crf
