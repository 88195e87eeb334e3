#include "crf/text/word_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "io/text/json.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

using AddEntry = std::function<void(const DictionaryEntry&)>;
using Cells = std::vector<std::string_view>;

/// The cells as written. Quotes protect a comma or a semicolon; between tabs they are only text.
void split_cells(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  while (!line.empty()) {
    std::size_t end = line.size() - trim_start(line).size();
    if (separator == '\t') end = 0;
    while (separator != '\t' && end < line.size() && line[end] == '"')
      end = std::min(line.find('"', end + 1), line.size() - 1) + 1;
    end = std::min(line.find(separator, end), line.size());
    cells.push_back(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
}

/// A table's cells, without their spaces and the empty ones at the end.
void split_row(std::string_view line, char separator, Cells& cells) {
  split_cells(line, separator, cells);
  for (std::string_view& cell : cells) cell = trim_end(trim_start(cell));
  while (!cells.empty() && (cells.back().empty() || cells.back() == "\"\"")) cells.pop_back();
}

/// The two ids and the cost are numbers, or are left for MeCab to fill in.
bool is_mecab_row(std::string_view line) {
  if (std::ranges::count(line, ',') < 4) return false;
  Cells cells;
  split_cells(line, ',', cells);
  const auto is_number = [](std::string_view cell) {
    return cell.find_first_not_of("0123456789-.* ") == std::string_view::npos;
  };
  return cells.size() > 4 && !contains(cells[0], '\t') &&
         std::all_of(&cells[1], &cells[4], is_number) && !is_blank(cells[4]);
}

void read_mecab_row(const Location& line, const AddEntry& add) {
  thread_local Cells cells;
  split_cells(line.excerpt, ',', cells);
  if (std::ranges::all_of(cells, is_blank)) return;
  if (cells.size() < 5) {
    throw InputError(
        line, fmt::format("found {} fields, but MeCab's entries have at least 5", cells.size()),
        "write word,0,0,0,part of speech,...");
  }
  // MeCab skips the spaces after a comma.
  for (std::string_view& cell : std::span(cells).subspan(1)) cell = trim_start(cell);
  add({without_quotes(cells[0]), std::span(cells).subspan(4), std::span(cells).subspan(1, 3),
       line});
}

/// The text that one token of a spaCy pattern matches, if that is one fixed text.
std::optional<std::string> literal_of(const io::Json& token) {
  constexpr std::array<std::string_view, 4> keys{"lower", "orth", "text", "norm"};
  if (!token.is_object() || token.size() != 1 || !token.front().is_string() ||
      std::ranges::count(keys, ascii_lower(token.begin().key())) == 0) {
    return std::nullopt;
  }
  return token.front().get<std::string>();
}

void read_pattern(const Location& line, const AddEntry& add) {
  const io::Json record = io::Json::parse(line.excerpt, nullptr, /*allow_exceptions=*/false);
  const auto pattern = record.find("pattern");
  const auto label = record.find("label");
  if (pattern == record.end() || !(pattern->is_string() || pattern->is_array()) ||
      (label != record.end() && !label->is_string())) {
    throw InputError(
        line, "expected one of spaCy's patterns on each line",
        R"(write {"label": "LOC", "pattern": "New York"}, as EntityRuler.to_disk does)");
  }
  std::string name = pattern->is_string() ? pattern->get<std::string>() : "";
  for (std::size_t i = 0; pattern->is_array() && i < pattern->size(); ++i) {
    const std::optional<std::string> word = literal_of((*pattern)[i]);
    if (!word) {
      throw InputError(line, fmt::format("token {} of the pattern is not one fixed word", i + 1),
                       "a lexicon lists names: give each token only LOWER, ORTH or TEXT, with a "
                       "string, or leave the pattern out");
    }
    name.append(i > 0 ? " " : "").append(*word);
  }
  const std::string type = label == record.end() ? "" : label->get<std::string>();
  const std::string_view field = type;
  add({name, {&field, type.empty() ? 0U : 1U}, {}, line});
}

/// A tab if any row has one. Otherwise a comma or semicolon that most rows have, though outside a
/// .csv file a comma that a space follows is a part of the name, as in "Paris, Texas".
char choose_separator(std::span<const Location> rows, bool is_csv) {
  const auto rows_with = [&](char separator) {
    return static_cast<std::size_t>(std::ranges::count_if(rows, [&](const Location& row) {
      Cells cells;
      split_cells(trim_end(row.excerpt), separator, cells);
      const bool takes_spaces = is_csv || separator != ',';
      return cells.size() > 1 && !is_mecab_row(row.excerpt) &&
             (takes_spaces || !cells.back().starts_with(' '));
    }));
  };
  if (rows_with('\t') > 0) return '\t';
  const char likelier = rows_with(';') >= std::max<std::size_t>(rows_with(','), 1) ? ';' : ',';
  return is_csv || 2 * rows_with(likelier) > rows.size() ? likelier : '\t';
}

constexpr std::array<std::string_view, 12> name_headings{"name", "names",  "text",    "word",
                                                         "term", "phrase", "pattern", "surface",
                                                         "名前", "名称",   "単語",    "表層形"};
constexpr std::array<std::string_view, 12> type_headings{
    "type",        "label", "tag",  "category", "class",  "kind",
    "entity_type", "pos",   "種類", "種別",     "ラベル", "品詞"};

std::optional<std::size_t> find_heading(const Cells& cells,
                                        std::span<const std::string_view> headings) {
  const auto found = std::ranges::find_if(cells, [&](std::string_view cell) {
    return std::ranges::count(headings, ascii_lower(without_quotes(cell))) > 0;
  });
  return found == cells.end() ? std::nullopt : std::optional<std::size_t>(found - cells.begin());
}

}  // namespace

std::string without_quotes(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return std::string(cell);
  std::string text;
  for (std::size_t at = 1; at + 1 < cell.size(); at += cell[at] == '"' ? 2 : 1) text += cell[at];
  return text;
}

WordList::WordList(std::string_view start, bool is_csv) {
  std::vector<Location> rows;
  for (std::uint64_t line = 1; !start.empty() && line <= sample_lines; ++line) {
    const std::string_view row = take_line(start);
    if (row.find_first_not_of(" \t,;") != std::string_view::npos) rows.push_back({{}, line, row});
  }
  if (rows.empty()) return;
  // JSON that is not a pattern on each line is taken for that too, so that it is refused.
  const std::string_view first = trim_start(rows.front().excerpt);
  const std::size_t past_brackets = first.find_first_not_of("[{ \t");
  if (is_csv && is_mecab_row(first)) {
    kind_ = Kind::mecab;
  } else if (past_brackets > 0 &&
             (past_brackets == std::string_view::npos || contains("\"'", first[past_brackets]))) {
    kind_ = Kind::spacy;
  } else {
    separator_ = choose_separator(rows, is_csv);
    choose_columns(rows);
  }
}

// A header that names both columns decides. Without one, types are told from names by repeating.
void WordList::choose_columns(std::span<const Location> rows) {
  constexpr std::size_t most_title_rows = 3;
  std::array<std::multiset<std::string_view>, 2> values;
  Cells cells;
  for (const Location& row : rows) {
    split_row(row.excerpt, separator_, cells);
    for (std::size_t i = 0; cells.size() == 2 && i < 2; ++i) values.at(i).insert(cells[i]);
  }
  for (const Location& row : rows.first(std::min(rows.size(), most_title_rows + 1))) {
    split_row(row.excerpt, separator_, cells);
    const std::optional<std::size_t> name = find_heading(cells, name_headings);
    const std::optional<std::size_t> type = find_heading(cells, type_headings);
    if (name && type) {
      header_line_ = row.line;
      columns_ = cells.size();
      name_column_ = *name;
      type_column_ = *type;
      return;
    }
    if (cells.size() < 2) continue;
    // "brand,label" is a header too, but "text⇥NN" among other nouns is an entry.
    const bool is_unique = cells.size() == 2 && values[0].size() > 1 &&
                           values[0].count(cells[0]) == 1 && values[1].count(cells[1]) == 1;
    if (is_unique && (type == 1U || (separator_ != '\t' && (name || type)))) {
      header_line_ = row.line;
      if (name == 1U || type == 0U) std::swap(name_column_, type_column_);
      return;
    }
    break;
  }
  const auto distinct = [&](std::size_t column) {
    return std::set(values.at(column).begin(), values.at(column).end()).size();
  };
  // Between tabs the name is known to come first, and may have several types, so more proof is
  // needed.
  const bool is_swapped = separator_ == '\t'
                              ? distinct(1) >= std::max<std::size_t>(4, 3 * distinct(0))
                              : distinct(1) >= 3 && 2 * distinct(1) >= 3 * distinct(0);
  if (is_swapped) std::swap(name_column_, type_column_);
}

void WordList::read_row(const Location& line, const AddEntry& add) const {
  thread_local Cells cells;
  split_row(line.excerpt, separator_, cells);
  if (cells.empty()) return;
  if (separator_ != '\t' && cells.size() > columns_) {
    throw InputError(line, fmt::format("found {} fields, but expected {}", cells.size(), columns_),
                     fmt::format("write a name and its type, with quotes around a name that holds "
                                 "'{}'; or head the two columns name and type",
                                 separator_));
  }
  if (separator_ != '\t' && cells.back().starts_with('"') &&
      std::ranges::count(cells.back(), '"') % 2 != 0) {
    throw InputError(line, "a quote is not closed", "write each name on one line");
  }
  if (name_column_ >= cells.size() || cells[name_column_].empty())
    throw InputError(line, "the row has no name");
  const std::string name = without_quotes(cells[name_column_]);
  const std::string type =
      type_column_ < cells.size() ? without_quotes(trim_label(cells[type_column_])) : "";
  if (header_line_ > 0 || name_column_ > 0) cells.resize(2);
  if (cells.size() > 1) cells[1] = type;
  add({name, std::span(cells).subspan(1, type.empty() ? 0 : cells.size() - 1), {}, line});
}

void WordList::read(const Location& line, const AddEntry& add) const {
  if (line.line <= header_line_ || is_blank(line.excerpt)) return;
  if (kind_ == Kind::spacy) return read_pattern(line, add);
  const bool is_mecab = kind_ == Kind::mecab || (header_line_ == 0 && is_mecab_row(line.excerpt));
  is_mecab ? read_mecab_row(line, add) : read_row(line, add);
}

}  // namespace suitei::crf
