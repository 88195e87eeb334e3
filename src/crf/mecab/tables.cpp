#include "crf/mecab/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "io/text/scanning.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf::mecab {
namespace {

static_assert(sizeof(Entry) == 16 && sizeof(WordFileHeader) == 72 && sizeof(CharacterClass) == 4);

template <class T>
T header_of(const io::Blob& file) {
  if (file.bytes().size() < sizeof(T)) refuse_damaged(file.name(), "it is cut short");
  T header;
  std::memcpy(&header, file.bytes().data(), sizeof(T));
  return header;
}

template <class T>
std::span<const T> take_array(std::string_view& bytes, std::size_t size) {
  const std::span array(reinterpret_cast<const T*>(bytes.data()), size / sizeof(T));
  bytes.remove_prefix(size);
  return array;
}

void require_utf8(const io::Blob& file, const WordFileHeader& header) {
  std::string_view field(header.charset, sizeof header.charset);
  const std::string charset = ascii_lower(take_until(field, '\0'));
  if (charset == "utf-8" || charset == "utf8" || charset == "utf_8") return;
  throw InputError({file.name()},
                   fmt::format("the dictionary was compiled for {}, not UTF-8", printable(charset)),
                   "use its UTF-8 build, such as Debian's mecab-ipadic-utf8, or its sources");
}

}  // namespace

void refuse_damaged(std::string_view file, std::string_view fault) {
  throw InputError({file}, fmt::format("the dictionary is damaged: {}", fault),
                   "install or compile it again");
}

Connections::Connections(io::Blob file) : file_(std::move(file)) {
  struct Sizes {
    std::uint16_t right_ids;
    std::uint16_t left_ids;
  };
  const auto sizes = header_of<Sizes>(file_);
  right_ids_ = sizes.right_ids;
  left_ids_ = sizes.left_ids;
  std::string_view rest = file_.bytes().substr(sizeof sizes);
  if (rest.empty() || rest.size() != right_ids_ * left_ids_ * sizeof(std::int16_t)) {
    refuse_damaged(file_.name(), "its size is not that of its matrix");
  }
  costs_ = take_array<std::int16_t>(rest, rest.size()).data();
}

WordTable::WordTable(io::Blob file, const Connections& connections)
    : file_(std::move(file)),
      right_ids_(connections.right_ids()),
      left_ids_(connections.left_ids()) {
  const auto header = header_of<WordFileHeader>(file_);
  std::string_view rest = file_.bytes().substr(sizeof header);
  if (header.version != WordFileHeader().version) {
    throw InputError({file_.name()}, "this is no compiled dictionary of MeCab 0.98 or later");
  }
  if (std::uint64_t{header.trie_bytes} + header.entry_bytes + header.field_bytes != rest.size() ||
      header.trie_bytes == 0 || header.trie_bytes % sizeof(TrieUnit) != 0 ||
      !rest.ends_with('\0')) {
    refuse_damaged(file_.name(), "its size is not that of its parts");
  }
  require_utf8(file_, header);
  if (header.right_ids != right_ids_ || header.left_ids != left_ids_) {
    throw InputError({file_.name()}, "it was compiled for another system dictionary",
                     "compile it again, or give its .csv file");
  }
  trie_ = take_array<TrieUnit>(rest, header.trie_bytes);
  entries_ = take_array<Entry>(rest, header.entry_bytes);
  fields_ = rest;
}

// The walks from all the characters go down the trie a character at a time together, with no branch
// on what they find, so that their cache misses overlap. Unit 0 stands in for any that is out of
// range.
void WordTable::find_words(std::string_view text, std::size_t first, std::size_t last,
                           std::vector<Match>& matches) const {
  const auto byte = [&](std::size_t at) -> std::size_t {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
  };
  const auto starts_character = [&](std::size_t at) { return (byte(at) & 0xC0U) != 0x80; };
  const auto unit = [trie = trie_](std::size_t index) {
    return trie[index < trie.size() ? index : 0];
  };

  thread_local std::vector<Match> walks;
  walks.resize(last - first);
  Match* const live = walks.data();
  std::size_t count = 0;
  for (auto at = static_cast<std::uint32_t>(first); at < last; ++at) {
    live[count] = {at, at, static_cast<std::uint32_t>(trie_[0].base)};
    count += at == first || starts_character(at) ? 1 : 0;
  }
  const std::size_t first_match = matches.size();
  std::size_t found = first_match;
  while (count > 0) {
    if (matches.size() < found + count) matches.resize(2 * (found + count));
    Match* const out = matches.data();
    for (Match walk : std::span(live, std::exchange(count, 0))) {
      std::uint32_t is_alive = 1;
      do {
        const TrieUnit child = unit(walk.key + byte(walk.end) + 1);
        is_alive &= static_cast<std::uint32_t>(child.check == walk.key);
        walk.key = child.base & -is_alive;
      } while (!starts_character(++walk.end));
      const TrieUnit ending = unit(walk.key);
      out[found] = {walk.begin, walk.end, static_cast<std::uint32_t>(~ending.base)};
      found += is_alive & static_cast<std::uint32_t>(ending.check == walk.key) &
               (ending.base < 0 ? 1U : 0U);
      live[count] = walk;
      count += is_alive & (walk.end < text.size() ? 1U : 0U);
    }
  }
  matches.resize(found);
  for (const Match& match : std::span(matches).subspan(first_match))
    __builtin_prefetch(entries_.data() + std::min<std::size_t>(match.key >> 8U, entries_.size()));
}

std::span<const Entry> WordTable::entries_of(std::string_view word) const {
  std::vector<Match> matches;
  if (!word.empty()) find_words(word, 0, 1, matches);
  if (matches.empty() || matches.back().end != word.size()) return {};
  return entries_of(matches.back().key);
}

// A unit's check is its parent's base, so each word is spelt backwards from the unit that ends it.
void WordTable::for_each_word(
    const std::function<void(std::string_view, std::span<const Entry>)>& visit) const {
  std::vector<std::uint32_t> unit_with_base(trie_.size());
  for (std::uint32_t at = 1; at < trie_.size(); ++at) {
    if (trie_[at].base > 0 && std::cmp_less(trie_[at].base, trie_.size()))
      unit_with_base[trie_[at].base] = at;
  }
  std::string word;
  for (std::uint32_t at = 1; at < trie_.size(); ++at) {
    if (trie_[at].base >= 0 || trie_[at].check != at) continue;
    word.clear();
    for (std::uint32_t base = at; std::cmp_not_equal(base, trie_[0].base);) {
      const std::uint32_t unit = base < trie_.size() ? unit_with_base[base] : 0;
      if (unit == 0 || word.size() > limits::name_bytes) refuse_entry();
      base = trie_[unit].check;
      word += static_cast<char>(unit - base - 1);
    }
    std::ranges::reverse(word);
    visit(word, entries_of(static_cast<std::uint32_t>(~trie_[at].base)));
  }
}

void WordTable::refuse_entry() const { refuse_damaged(file_.name(), "an entry is out of range"); }

CharacterTable::CharacterTable(io::Blob file) : file_(std::move(file)) {
  const std::size_t count = header_of<std::uint32_t>(file_);
  std::string_view rest = file_.bytes().substr(sizeof(std::uint32_t));
  if (count > most_categories ||
      rest.size() != count * name_bytes + code_points * sizeof(CharacterClass)) {
    refuse_damaged(file_.name(), "its size is not that of its table");
  }
  names_ = rest.substr(0, count * name_bytes);
  rest.remove_prefix(names_.size());
  classes_ = take_array<CharacterClass>(rest, rest.size()).data();
}

std::string_view CharacterTable::name(std::size_t category) const {
  std::string_view padded = names_.substr(category * name_bytes, name_bytes);
  return take_until(padded, '\0');
}

}  // namespace suitei::crf::mecab
