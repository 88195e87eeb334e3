#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "suitei/error.h"
#include "suitei/warning.h"

namespace suitei::crf {

struct DictionaryEntry {
  std::string_view word;
  /// A MeCab row's as written, quotes included; its first four are the part of speech. For a list,
  /// the word's type or label if it has one, and whatever follows that after tabs.
  std::span<const std::string_view> fields;
  /// A MeCab row's left id, right id and cost, as written. A list has none.
  std::span<const std::string_view> numbers;
  Location line;

  [[nodiscard]] bool is_mecab() const { return !numbers.empty(); }
  /// A MeCab row's fields, as the rest of its line.
  [[nodiscard]] std::string_view joined_fields() const {
    return {fields[0].data(), line.excerpt.data() + line.excerpt.size()};
  }
};

/// Reads a file in any layout of word_list.h, or a folder of MeCab's CSV files. Without an
/// `encoding`, it is the one that a dicrc beside a .csv file declares, or else UTF-8. Throws
/// InputError, with the line, for a malformed file or one without entries.
void read_dictionary(const std::filesystem::path& path, std::string_view encoding,
                     const std::function<void(const DictionaryEntry&)>& add,
                     const std::function<void(const Warning&)>& on_warning = {});

/// What to read these files with: the encoding that the user `named` for them; or else none, if a
/// dicrc declares one; or else that of the data.
[[nodiscard]] std::string dictionary_encoding(std::span<const std::string> paths,
                                              const std::string& named, const std::string& of_data);

/// The first `count` fields apart from "*", with commas between.
[[nodiscard]] std::string tag_of(std::span<const std::string_view> fields, std::size_t count);

/// Whether an entry whose fields start with `grammar` has a label such as "名詞-地名" or
/// "名詞,地名": its parts must come among those fields in order, starting with the first.
[[nodiscard]] bool has_label(std::string_view grammar, std::string_view label);

}  // namespace suitei::crf
