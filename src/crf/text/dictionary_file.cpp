#include "crf/text/dictionary_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "crf/text/word_list.h"
#include "io/bytes/blob.h"
#include "io/bytes/signature.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/crf/warnings.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

namespace fs = std::filesystem;

bool is_csv_name(const fs::path& path) {
  const std::string name = ascii_lower(path.filename().string());
  return name.ends_with(".csv") || name.ends_with(".csv.gz") || name == "unk.def";
}

std::string declared_encoding(const fs::path& folder) {
  if (std::error_code ignored; !fs::is_regular_file(folder / "dicrc", ignored)) return {};
  const io::Blob settings = io::Blob::open(folder / "dicrc");
  std::string name;
  for (std::string_view rest = settings.bytes(); !rest.empty();) {
    std::string_view value = take_line(rest);
    const std::string_view key = trim_label(take_until(value, '='));
    if (key == "dictionary-charset" || (key == "config-charset" && name.empty()))
      name = ascii_lower(trim_label(take_until(value, '\r')));
  }
  // These are MeCab's own names, and by Shift_JIS it means Microsoft's.
  if (name == "sjis" || name == "shift-jis" || name == "shift_jis") return "cp932";
  if (name == "euc" || name == "euc_jp") return "euc-jp";
  return name == "utf_8" ? "utf-8" : name;
}

bool is_plain_text(std::string_view text) {
  return valid_utf8_prefix(text) == text.size() && !contains(text, '\0');
}

/// Returns the number of entries.
std::size_t read_dictionary_file(const fs::path& path, std::string_view encoding,
                                 const std::function<void(const DictionaryEntry&)>& add,
                                 const std::function<void(const Warning&)>& on_warning) {
  const bool is_csv = is_csv_name(path);
  const std::string name = ascii_lower(
      encoding.empty() && is_csv ? declared_encoding(path.parent_path()) : std::string(encoding));
  io::TextReader reader(path, name);
  reader.leave_checks_to_caller();
  io::TextBlock block;
  for (io::TextBlock more;
       static_cast<std::size_t>(std::ranges::count(block.text, '\n')) < WordList::sample_lines &&
       block.text.size() <= limits::line_bytes && reader.read(more);) {
    block.text += more.text;
  }
  if (!is_plain_text(block.text)) io::refuse_known_binary(block.text, reader.name());
  const WordList list(block.text, is_csv);

  std::size_t entries = 0;
  const std::function<void(const DictionaryEntry&)> add_checked =
      [&](const DictionaryEntry& entry) {
        if (entry.word.size() > limits::name_bytes) {
          throw InputError(entry.line,
                           fmt::format("the name is longer than {} bytes", limits::name_bytes),
                           "write one name on each line");
        }
        ++entries;
        add(entry);
      };
  // Published MeCab dictionaries have a few entries that are cut in the middle of a character. A
  // transcoder stops at the first fault, so there the rest of the file would be lost.
  const bool is_utf8 = name.empty() || name == "utf-8" || name == "utf8";
  const std::size_t most_broken = list.is_mecab() && is_utf8 ? 20 : 0;
  std::vector<std::uint64_t> broken;
  do {
    const bool is_valid = name == "bytes" || is_plain_text(block.text);
    Location line{reader.name(), block.first_line};
    for (std::string_view rest = block.text; !rest.empty() && broken.size() <= most_broken;
         ++line.line) {
      line.excerpt = take_line(rest);
      is_valid || is_plain_text(line.excerpt) ? list.read(line, add_checked)
                                              : broken.push_back(line.line);
    }
  } while (broken.size() <= most_broken && reader.read(block));
  if (broken.size() > most_broken || entries < 10 * broken.size()) {
    throw InputError({reader.name(), broken.front()}, "the text is not in the expected encoding",
                     "name it with --lexicon-encoding, such as UTF-8, EUC-JP or CP932");
  }
  if (!broken.empty() && on_warning) {
    on_warning(warning::broken_entries(
        fmt::format("{}:{}: {} entries that are not valid text were left out", reader.name(),
                    broken.front(), broken.size())));
  }
  return entries;
}

}  // namespace

void read_dictionary(const fs::path& path, std::string_view encoding,
                     const std::function<void(const DictionaryEntry&)>& add,
                     const std::function<void(const Warning&)>& on_warning) {
  std::vector<fs::path> files{path};
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    files.assign(fs::directory_iterator(path), {});
    std::erase_if(files, [](const fs::path& file) {
      return !is_csv_name(file) || file.filename() == "unk.def";
    });
    std::ranges::sort(files);
    if (files.empty()) {
      throw InputError({path.string()}, "the folder has no .csv file",
                       "give the dictionary's sources, not its compiled sys.dic");
    }
  }
  std::size_t entries = 0;
  for (const fs::path& file : files)
    entries += read_dictionary_file(file, encoding, add, on_warning);
  if (entries == 0) throw InputError({io::display_name(path)}, "the file has no names");
}

std::string dictionary_encoding(std::span<const std::string> paths, const std::string& named,
                                const std::string& of_data) {
  const auto is_declared = [](const fs::path& path) {
    return !declared_encoding(is_csv_name(path) ? path.parent_path() : path).empty();
  };
  return !named.empty() || std::ranges::any_of(paths, is_declared) ? named : of_data;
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
