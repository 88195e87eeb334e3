#include "crf/text/dictionary_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "base/text.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

namespace fs = std::filesystem;

bool is_csv_name(const fs::path& path) {
  const std::string name = ascii_lower(path.filename().string());
  return name.ends_with(".csv") || name.ends_with(".csv.gz");
}

std::string declared_encoding(const fs::path& folder) {
  std::ifstream settings(folder / "dicrc");
  for (std::string line; std::getline(settings, line);) {
    std::string_view value = line;
    const std::string_view key = trim_label(take_until(value, '='));
    if (key == "config-charset" || key == "dictionary-charset")
      return std::string(trim_label(take_until(value, '\r')));
  }
  return {};
}

void split_csv(std::string_view line, std::vector<std::string_view>& fields) {
  while (!line.empty()) {
    std::size_t end = 0;
    while (end < line.size() && line[end] == '"')
      end = std::min(line.find('"', end + 1), line.size() - 1) + 1;
    end = std::min(line.find(',', end), line.size());
    fields.push_back(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
}

std::string without_quotes(std::string_view field) {
  if (field.size() < 2 || !field.starts_with('"') || !field.ends_with('"'))
    return std::string(field);
  std::string text;
  for (std::size_t at = 1; at + 1 < field.size(); at += field[at] == '"' ? 2 : 1) text += field[at];
  return text;
}

void parse_entry(const Location& line, bool is_csv,
                 const std::function<void(const DictionaryEntry&)>& add) {
  thread_local std::vector<std::string_view> fields;
  fields.clear();
  if (is_csv) split_csv(line.excerpt, fields);
  for (std::string_view rest = trim_end(line.excerpt); !is_csv && !rest.empty();)
    fields.push_back(take_until(rest, '\t'));
  if (std::ranges::all_of(fields, is_blank)) return;
  const std::size_t first_field = is_csv ? 4 : 1;
  if (is_csv && fields.size() <= first_field) {
    throw InputError(
        line, fmt::format("found {} fields, but MeCab's entries have at least 5", fields.size()),
        "write word,0,0,0,part of speech,...; a plain list of words must not be named .csv");
  }
  if (fields[0].size() > limits::name_bytes) {
    throw InputError(line, fmt::format("the word is longer than {} bytes", limits::name_bytes));
  }
  add({without_quotes(fields[0]), std::span(fields).subspan(first_field),
       is_csv ? take_number(fields[3]).value_or(0) : 0, line});
}

void read_dictionary_file(const fs::path& path, std::string_view encoding,
                          const std::function<void(const DictionaryEntry&)>& add,
                          const std::function<void(const Warning&)>& on_warning) {
  const bool is_csv = is_csv_name(path);
  const std::string name = ascii_lower(
      encoding.empty() && is_csv ? declared_encoding(path.parent_path()) : std::string(encoding));
  io::TextReader reader(path, name);
  // Published dictionaries have a few entries that are cut in the middle of a character.
  reader.leave_checks_to_caller();
  constexpr std::size_t few = 20;
  std::vector<std::uint64_t> broken;
  std::size_t whole = 0;
  for (io::TextBlock block; reader.read(block);) {
    const bool is_valid =
        valid_utf8_prefix(block.text) == block.text.size() && !contains(block.text, '\0');
    Location line{reader.name(), block.first_line};
    for (std::string_view rest = block.text; !rest.empty(); ++line.line) {
      line.excerpt = take_line(rest);
      if (is_valid || (valid_utf8_prefix(line.excerpt) == line.excerpt.size() &&
                       !contains(line.excerpt, '\0'))) {
        parse_entry(line, is_csv, add);
        ++whole;
      } else if (broken.push_back(line.line); broken.size() > few) {
        break;
      }
    }
    if (broken.size() > few) break;
  }
  if (broken.empty()) return;
  // A transcoder stops at the first fault, so there the rest of the file would be lost.
  const bool is_transcoded = !name.empty() && name != "utf-8" && name != "utf8";
  if (broken.size() > few || whole < 10 * broken.size() || is_transcoded) {
    throw InputError({reader.name(), broken.front()}, "the text is not in the expected encoding",
                     "name it with --lexicon-encoding, such as EUC-JP or CP932");
  }
  if (on_warning) {
    on_warning(WarningCode{"broken_entries"}(
        fmt::format("{}:{}: {} entries that are not valid text were left out", reader.name(),
                    broken.front(), broken.size())));
  }
}

}  // namespace

bool is_mecab_dictionary(const fs::path& path) {
  std::error_code ignored;
  return is_csv_name(path) || fs::is_directory(path, ignored);
}

void read_dictionary(const fs::path& path, std::string_view encoding,
                     const std::function<void(const DictionaryEntry&)>& add,
                     const std::function<void(const Warning&)>& on_warning) {
  std::vector<fs::path> files{path};
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    files.assign(fs::directory_iterator(path), {});
    std::erase_if(files, std::not_fn(is_csv_name));
    std::ranges::sort(files);
    if (files.empty()) {
      throw InputError({path.string()}, "the folder has no .csv file",
                       "give the dictionary's sources, not its compiled sys.dic");
    }
  }
  for (const fs::path& file : files) read_dictionary_file(file, encoding, add, on_warning);
}

std::string tag_of(std::span<const std::string_view> fields, std::size_t count) {
  std::string tag;
  for (const std::string_view field : fields.first(std::min(count, fields.size()))) {
    if (field != "*") tag.append(tag.empty() ? "" : ",").append(field);
  }
  return tag;
}

bool has_label(std::string_view grammar, std::string_view label) {
  const auto take_part = [](std::string_view& text) {
    std::size_t size = 0;
    while (size < text.size() && text[size] != ',' && text[size] != '-') ++size;
    const std::string_view part = text.substr(0, size);
    text.remove_prefix(std::min(size + 1, text.size()));
    return part;
  };
  if (take_part(grammar) != take_part(label)) return false;
  while (!label.empty()) {
    const std::string_view part = take_part(label);
    while (!grammar.empty() && !grammar.starts_with(part)) take_part(grammar);
    if (take_part(grammar) != part) return false;
  }
  return true;
}

}  // namespace suitei::crf
