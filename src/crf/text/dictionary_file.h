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
  /// As written, quotes included. In MeCab's dictionaries the first four are the part of speech.
  std::span<const std::string_view> fields;
  double cost = 0;
  Location line;
};

/// Whether this is a MeCab CSV file or a folder of them, and not a list of words.
[[nodiscard]] bool is_mecab_dictionary(const std::filesystem::path& path);

/// Reads such a dictionary, or a list with a word on each line and perhaps its fields after tabs.
/// Without an `encoding`, it is the one that a dicrc beside the files declares, or else UTF-8.
void read_dictionary(const std::filesystem::path& path, std::string_view encoding,
                     const std::function<void(const DictionaryEntry&)>& add,
                     const std::function<void(const Warning&)>& on_warning = {});

/// The first `count` fields apart from "*", with commas between.
[[nodiscard]] std::string tag_of(std::span<const std::string_view> fields, std::size_t count);

/// Whether an entry whose fields start with `grammar` has a label such as "名詞-地名" or
/// "名詞,地名": its parts must come among those fields in order, starting with the first.
[[nodiscard]] bool has_label(std::string_view grammar, std::string_view label);

}  // namespace suitei::crf
