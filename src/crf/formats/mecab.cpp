// MeCab's default output: a word, a tab and its fields on each line, and EOS after each sentence.
// The label is the first two fields, the part of speech. UniDic's and ChaSen's layouts put tabs
// between the fields instead, and write the part of speech as one of them, with hyphens.

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "crf/formats/format.h"
#include "crf/text/dictionary_file.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

class MecabParser final : public LineParser {
 public:
  /// `column` is that of a part of speech with hyphens, if the file has that layout.
  MecabParser(std::optional<std::size_t> column, const ReadOptions& options)
      : column_(column), options_(options) {
    header = "EOS";
  }

  [[nodiscard]] bool is_token(const Location& line, bool /*first*/) const override {
    // CaboCha starts each phrase with "* ".
    return contains(line.excerpt, '\t') ||
           !(line.excerpt.starts_with("* ") || line.excerpt.starts_with("# "));
  }

  void add_token(const Location& line, Sequence& sequence) const override {
    std::string_view rest = line.excerpt;
    if (!contains(rest, '\t'))
      throw InputError(line, "expected a word, a tab and its fields, or EOS");
    sequence.add_token().add_column(take_until(rest, '\t'));
    for (std::size_t i = 1; i < column_.value_or(1); ++i) take_until(rest, '\t');
    rest = trim_end(take_until(rest, '\t'));
    if (column_) {
      const std::size_t first_hyphen = std::min(rest.find('-'), rest.size());
      return add_written_label(rest.substr(0, rest.find('-', first_hyphen + 1)), options_, line,
                               sequence);
    }
    const std::array fields{take_until(rest, ','), take_until(rest, ',')};
    add_written_label(tag_of(fields, fields[1].empty() ? 1 : 2), options_, line, sequence);
  }

 private:
  std::optional<std::size_t> column_;
  const ReadOptions& options_;
};

bool is_part_of_speech(std::string_view field) {
  const std::string_view first = take_until(field, '-');
  constexpr std::array endings{"詞", "記号", "辞", "空白", "特殊", "フィラー", "その他", "未知語"};
  return std::ranges::any_of(endings, [&](const char* ending) { return first.ends_with(ending); });
}

/// The first column that holds a part of speech in every line. Throws InputError if none does.
std::size_t find_part_of_speech(const std::vector<Fields>& lines, const Location& first) {
  for (std::size_t column = 1; column < lines.front().size(); ++column) {
    const auto has_one = [&](const Fields& fields) {
      return column < fields.size() && is_part_of_speech(fields[column]);
    };
    if (std::ranges::all_of(lines, has_one)) return column;
  }
  throw InputError(first,
                   "the fields are separated by tabs, and none is a part of speech throughout",
                   "give MeCab's default layout: a word, a tab, and its fields between commas");
}

std::unique_ptr<LineParser> mecab_parser(const FileStart& start, const ReadOptions& options) {
  constexpr std::size_t enough = 1000;
  std::vector<Fields> lines;
  std::optional<Location> tabbed;
  bool has_sentence = start.final;
  std::string_view text = start.text;
  for (std::uint64_t number = start.first_line; !text.empty() && lines.size() < enough; ++number) {
    const std::string_view line = take_line(text);
    has_sentence = has_sentence || (!lines.empty() && (trim_end(line) == "EOS" || is_blank(line)));
    if (!contains(trim_end(line), '\t')) continue;
    Fields& fields = lines.emplace_back();
    split_at_tabs(line, fields);
    if (!tabbed && fields.size() >= 4 && !contains(fields[1], ',')) {
      tabbed = {start.file, number, line};
    }
  }
  if (!has_sentence && lines.size() < enough) return nullptr;
  std::optional<std::size_t> column;
  if (tabbed) column = find_part_of_speech(lines, *tabbed);
  return std::make_unique<MecabParser>(column, options);
}

}  // namespace

extern const FormatTraits mecab_format{.name = "mecab", .parser = mecab_parser, .ending = ".mecab"};

}  // namespace suitei::crf
