#include "crf/analyser/user_dictionary.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "crf/analyser/entry_fields.h"
#include "crf/text/dictionary_file.h"
#include "io/text/scanning.h"
#include "suitei/crf/warnings.h"

namespace suitei::crf {
namespace {

std::string_view codes_as_bytes(std::span<const std::uint32_t> codes) {
  return {reinterpret_cast<const char*>(codes.data()), codes.size_bytes()};
}

/// None for a cell that is left for MeCab to fill in, such as "", "*" or an id of -1.
template <class T>
std::optional<T> stated_number(std::string_view cell) {
  T number = 0;
  const bool is_number =
      std::from_chars(cell.data(), cell.data() + cell.size(), number).ec == std::errc();
  return is_number ? std::optional(number) : std::nullopt;
}

/// How long a user's word must be to cut this word before the character `at`. Only what an analyser
/// makes of text that it does not know may be cut: a run of punctuation, as the ++。( after a C;
/// scraps of hiragana; and a guess, unless it is a run of katakana, letters or digits.
std::size_t length_to_break(const Characters& text, Range word, std::size_t at, bool is_known) {
  constexpr std::size_t never = SIZE_MAX;
  constexpr std::size_t unlikely_by_chance = 3;
  const std::uint8_t before = text.scripts[Characters::padding + at - 1];
  const std::uint8_t after = text.scripts[Characters::padding + at];
  if (before == Characters::symbol && after == Characters::symbol) return 0;
  if (text.is_hiragana(word)) return word.size() + 1;
  const bool is_in_run = !scripts_part_words(before, after).value_or(true);
  return is_known || is_in_run ? never : unlikely_by_chance;
}

}  // namespace

UserDictionary::UserDictionary(const std::filesystem::path& path, std::string_view encoding,
                               std::span<const std::string> labels,
                               const std::function<void(const Warning&)>& on_warning) {
  LabelMatcher matcher(labels);
  Characters characters;
  std::size_t foreign = 0;
  std::string first_foreign;
  const auto label_of = [&](const DictionaryEntry& given) {
    if (given.fields.empty()) return Row::no_label;
    if (const auto label = matcher.label_of(given)) return *label;
    // A MeCab dictionary's tags need not be the model's.
    if (!given.is_mecab()) {
      throw InputError(given.line,
                       fmt::format("the model has no label '{}'", printable(given.fields[0])),
                       "suitei inspect MODEL lists the labels");
    }
    if (foreign++ == 0) {
      first_foreign = fmt::format("{}:{}: the model has no label for '{}'", given.line.file,
                                  given.line.line, printable(given.joined_fields()));
    }
    return Row::no_label;
  };
  const auto add = [&](const DictionaryEntry& given) {
    characters.assign(given.word);
    if (characters.size() == 0) return;
    const std::span<const std::uint32_t> codes = characters.own_codes();
    std::uint16_t& longest = longest_[codes[0] % longest_.size()];
    longest = std::max<std::size_t>(longest, std::min<std::size_t>(codes.size(), UINT16_MAX));
    const auto index = static_cast<std::uint32_t>(rows_.size());
    const std::uint32_t word = words_.intern(codes_as_bytes(codes));
    if (word == ends_.size()) {
      ends_.emplace_back(index, index);
    } else {
      rows_[std::exchange(ends_[word].second, index)].next = index;
    }
    Row& row = rows_.emplace_back(Row{.label = label_of(given)});
    if (!given.is_mecab()) return;
    row.left_id = stated_number<std::uint16_t>(given.numbers[0]);
    row.right_id = stated_number<std::uint16_t>(given.numbers[1]);
    if (const auto cost = stated_number<std::int64_t>(given.numbers[2]))
      row.cost = std::clamp<std::int64_t>(*cost, INT16_MIN, INT16_MAX);
    row.fields.begin = fields_.size();
    row.fields.end = fields_.append(given.joined_fields()).size();
  };
  read_dictionary(path, encoding, add, on_warning);
  if (foreign > 0 && on_warning) {
    on_warning(
        warning::unknown_tags(fmt::format("{} (such entries: {}); it labels these words itself, "
                                          "and only their fields have the dictionary's tag",
                                          first_foreign, foreign)));
  }
}

std::vector<UserDictionary::Match> UserDictionary::find(
    const Characters& text, std::span<const Extent> words,
    const std::function<bool(std::size_t)>& is_known) const {
  // For each place between characters: the fewest that a user's word needs to start or end there.
  std::vector<std::size_t> least(text.size() + 1);
  for (std::size_t i = 0, first = 0, end = 0; i < words.size(); ++i) {
    for (first = end; end < text.size() && text.bytes[end].begin < words[i].end;) ++end;
    for (std::size_t inside = first + 1; inside < end; ++inside)
      least[inside] = length_to_break(text, {first, end}, inside, is_known(i));
  }
  std::vector<Match> matches;
  const std::span<const std::uint32_t> codes = text.own_codes();
  for (std::size_t first = 0; first < codes.size(); ++first) {
    std::size_t length =
        std::min<std::size_t>(longest_[codes[first] % longest_.size()], codes.size() - first);
    for (; length > 0 && length >= least[first]; --length) {
      if (length < least[first + length]) continue;
      const std::uint32_t row = first_row(codes.subspan(first, length));
      if (row == 0) continue;
      matches.push_back({{first, first + length}, row});
      first += length - 1;
      break;
    }
  }
  return matches;
}

std::uint32_t UserDictionary::first_row(std::span<const std::uint32_t> codes) const {
  const std::uint32_t word = words_.find(codes_as_bytes(codes));
  return word == StringIndex::absent ? 0 : ends_[word].first;
}

std::uint32_t UserDictionary::first_row(std::string_view word) const {
  thread_local Characters characters;
  characters.assign(word);
  return first_row(characters.own_codes());
}

std::string_view UserDictionary::fields(std::string_view word, std::string_view label) const {
  std::string_view first;
  for (std::uint32_t at = first_row(word); at != 0; at = rows_[at].next) {
    const std::string_view own = fields(rows_[at]);
    if (!own.empty() && has_label(own, label)) return own;
    if (first.empty()) first = own;
  }
  return first;
}

}  // namespace suitei::crf
