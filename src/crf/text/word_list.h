#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "crf/text/dictionary_file.h"

namespace suitei::crf {

/// A cell of a CSV row as it is meant.
[[nodiscard]] std::string without_quotes(std::string_view cell);

/// How the lines of a lexicon or dictionary are laid out. It is chosen once for the file.
class WordList {
 public:
  /// So many lines are enough to choose by.
  static constexpr std::size_t sample_lines = 1000;

  /// `start` is the first lines of the file, and `is_csv` says whether its name ends in .csv.
  WordList(std::string_view start, bool is_csv);

  [[nodiscard]] bool is_mecab() const { return kind_ == Kind::mecab; }

  /// Passes on the line's entry, if it has one. Throws InputError if the line is malformed.
  void read(const Location& line, const std::function<void(const DictionaryEntry&)>& add) const;

 private:
  enum class Kind {
    table,  ///< A name and perhaps its type, in either order. A row of MeCab's may stand among
            ///< them.
    mecab,  ///< word,left id,right id,cost,part of speech,...
    spacy,  ///< JSON Lines of the EntityRuler's patterns.
  };

  void choose_columns(std::span<const Location> rows);
  void read_row(const Location& line, const std::function<void(const DictionaryEntry&)>& add) const;

  Kind kind_ = Kind::table;
  char separator_ = '\t';
  /// The line of the header, above which there is only a title; 0 if there is none.
  std::size_t header_line_ = 0;
  std::size_t columns_ = 2;
  std::size_t name_column_ = 0;
  std::size_t type_column_ = 1;
};

}  // namespace suitei::crf
