#include "crf/mecab/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/text.h"
#include "crf/text/dictionary_file.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/error.h"

namespace suitei::crf::mecab {
namespace {

namespace fs = std::filesystem;

template <class T>
void append_bytes(std::string& out, std::span<const T> items) {
  out.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

/// Calls `visit(line, words)` for each line that has more than a comment.
template <class Visit>
void for_each_definition(const fs::path& path, Visit visit) {
  io::TextReader reader(path, "bytes");
  std::vector<std::string_view> words;
  for (io::TextBlock block; reader.read(block);) {
    Location line{reader.name(), block.first_line};
    for (std::string_view rest = block.text; !rest.empty(); ++line.line) {
      line.excerpt = take_line(rest);
      words.clear();
      for (std::string_view left = trim_start(line.excerpt); !left.empty() && left[0] != '#';) {
        words.emplace_back(left.begin(), std::ranges::find_if(left, is_space));
        left = trim_start(left.substr(words.back().size()));
      }
      if (!words.empty()) visit(line, words);
    }
  }
}

int whole_number(const Location& line, std::string_view text, std::string_view what, int least,
                 int most, int base = 10) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error == std::errc() && end == text.data() + text.size() && number >= least && number <= most)
    return number;
  throw InputError(line, fmt::format("{} must be a whole number from {} to {}, not '{}'", what,
                                     least, most, printable(text)));
}

std::uint16_t id_below(const Location& line, std::string_view text, std::string_view what,
                       std::size_t count) {
  return whole_number(line, text, what, 0, static_cast<int>(count) - 1);
}

std::int16_t row_cost(const Location& line, std::string_view text) {
  return static_cast<std::int16_t>(whole_number(line, text, "a cost", -32768, 32767));
}

class CharacterDefinitions {
 public:
  void add(const Location& line, std::span<const std::string_view> words) {
    if (words[0].starts_with("0x")) return add_range(line, words);
    if (words.size() < 4 || words[0].size() >= CharacterTable::name_bytes) {
      throw InputError(line, "expected a category's name, then invoke, group and length");
    }
    if (names_.size() == CharacterTable::most_categories) {
      throw InputError(line, fmt::format("there are more than {} categories", names_.size()));
    }
    CharacterClass kind{};
    kind.category = names_.size();
    kind.categories = 1U << names_.size();
    kind.invoke = whole_number(line, words[1], "invoke", 0, 1);
    kind.group = whole_number(line, words[2], "group", 0, 1);
    kind.length = whole_number(line, words[3], "length", 0, 15);
    names_.emplace_back(words[0]);
    classes_.push_back(kind);
  }

  [[nodiscard]] std::string compile(const std::string& file) const {
    std::vector<CharacterClass> table(CharacterTable::code_points, named({file}, "DEFAULT"));
    for (const CodeRange& range : ranges_) {
      CharacterClass kind = named({file, range.line}, range.names[0]);
      for (const std::string& name : range.names)
        kind.categories |= named({file, range.line}, name).categories;
      for (std::size_t code = range.first; code <= range.last && code < table.size(); ++code)
        table[code] = kind;
    }
    std::string bytes;
    const auto count = static_cast<std::uint32_t>(names_.size());
    append_bytes(bytes, std::span(&count, 1));
    for (const std::string& name : names_)
      bytes.append(name).append(CharacterTable::name_bytes - name.size(), '\0');
    append_bytes<CharacterClass>(bytes, table);
    return bytes;
  }

 private:
  struct CodeRange {
    std::size_t first;
    std::size_t last;
    std::vector<std::string> names;
    std::uint64_t line;
  };

  void add_range(const Location& line, std::span<const std::string_view> words) {
    if (words.size() < 2) throw InputError(line, "expected code points, then their categories");
    const auto code_point = [&](std::string_view text) -> std::size_t {
      take(text, "0x");
      return whole_number(line, text, "a code point", 0, 0x10FFFF, 16);
    };
    std::string_view rest = words[0];
    const std::size_t first = code_point(take_until(rest, std::string_view("..")));
    ranges_.push_back({first, rest.empty() ? first : code_point(rest),
                       std::vector<std::string>(words.begin() + 1, words.end()), line.line});
  }

  [[nodiscard]] CharacterClass named(const Location& where, const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found != names_.end()) return classes_[found - names_.begin()];
    throw InputError(where, fmt::format("the category {} is not defined", printable(name)));
  }

  std::vector<std::string> names_;
  std::vector<CharacterClass> classes_;
  std::vector<CodeRange> ranges_;
};

/// Sorts the rows by word, and gives the trie that finds each word's run of them.
std::vector<TrieUnit> index_rows(std::vector<WordRow>& rows, const std::string& file) {
  std::ranges::stable_sort(rows, {}, &WordRow::word);
  std::vector<TrieKey> keys;
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    if (keys.empty() || keys.back().text != rows[row].word)
      keys.push_back({rows[row].word, row << 8U});
    if ((++keys.back().value & 0xFFU) == 0) {
      throw InputError({file},
                       fmt::format("{} has more than 255 entries", printable(rows[row].word)));
    }
  }
  return build_trie(keys);
}

}  // namespace

io::Blob connections_file(std::uint16_t right_ids, std::uint16_t left_ids,
                          std::span<const std::int16_t> costs, std::string name) {
  std::string bytes;
  append_bytes<std::uint16_t>(bytes, std::array{right_ids, left_ids});
  append_bytes(bytes, costs);
  return io::Blob::hold(std::move(bytes), std::move(name));
}

io::Blob words_file(std::vector<WordRow> rows, std::string_view fields,
                    const Connections& connections, std::string name) {
  // An entry's index has 23 bits in the trie, and its fields' place 32.
  if (rows.size() > 1U << 23U || fields.size() > std::numeric_limits<std::int32_t>::max()) {
    throw InputError({name}, "the dictionary is too large for MeCab's format");
  }
  const std::vector<TrieUnit> trie = index_rows(rows, name);
  WordFileHeader header;
  header.entries = rows.size();
  header.right_ids = connections.right_ids();
  header.left_ids = connections.left_ids();
  header.trie_bytes = trie.size() * sizeof(TrieUnit);
  header.entry_bytes = rows.size() * sizeof(Entry);
  header.field_bytes = fields.size();
  std::string bytes;
  bytes.reserve(sizeof header + header.trie_bytes + header.entry_bytes + fields.size());
  append_bytes<WordFileHeader>(bytes, {&header, 1});
  append_bytes<TrieUnit>(bytes, trie);
  for (const WordRow& row : rows) append_bytes(bytes, std::span(&row.entry, 1));
  return io::Blob::hold(std::move(bytes += fields), std::move(name));
}

io::Blob compile_connections(const fs::path& path) {
  std::uint16_t sizes[2] = {};
  std::vector<std::int16_t> costs;
  for_each_definition(path, [&](const Location& line, std::span<const std::string_view> words) {
    if (words.size() != (costs.empty() ? 2 : 3)) {
      throw InputError(line, costs.empty() ? "expected the counts of right and left ids"
                                           : "expected a right id, a left id and a cost");
    }
    if (costs.empty()) {
      for (const int side : {0, 1})
        sizes[side] = whole_number(line, words[side], "a count", 1, 65535);
      const std::size_t cells = std::size_t{sizes[0]} * sizes[1];
      require_memory(2.0 * static_cast<double>(cells * sizeof costs[0]), "the connection costs");
      return costs.resize(cells);
    }
    const std::size_t right_id = id_below(line, words[0], "a right id", sizes[0]);
    const std::size_t left_id = id_below(line, words[1], "a left id", sizes[1]);
    costs[left_id * sizes[0] + right_id] = row_cost(line, words[2]);
  });
  return connections_file(sizes[0], sizes[1], costs, path.string());
}

io::Blob compile_characters(const fs::path& path) {
  CharacterDefinitions definitions;
  for_each_definition(path, [&](const Location& line, std::span<const std::string_view> words) {
    definitions.add(line, words);
  });
  return io::Blob::hold(definitions.compile(path.string()), path.string());
}

io::Blob compile_words(const fs::path& path, const Connections& connections) {
  std::vector<WordRow> rows;
  std::string fields;
  read_dictionary(path, {}, [&](const DictionaryEntry& source) {
    if (source.word.empty()) return;
    if (!source.is_mecab()) {
      throw InputError(source.line, "expected a row of a MeCab dictionary, in a file named .csv");
    }
    const Entry entry{
        .left_id = id_below(source.line, source.numbers[0], "a left id", connections.left_ids()),
        .right_id = id_below(source.line, source.numbers[1], "a right id", connections.right_ids()),
        .cost = row_cost(source.line, source.numbers[2]),
        .fields_at = static_cast<std::uint32_t>(fields.size())};
    rows.push_back({std::string(source.word), entry});
    fields.append(source.joined_fields()) += '\0';
  });
  if (rows.empty()) throw InputError({path.string()}, "the dictionary has no entry");
  return words_file(std::move(rows), fields, connections, path.string());
}

}  // namespace suitei::crf::mecab
