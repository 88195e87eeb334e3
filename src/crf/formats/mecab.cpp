// MeCab's default output: a word, a tab and its fields on each line, and EOS after each sentence.
// The label is the first two fields, the part of speech.

#include <array>

#include "crf/formats/format.h"
#include "crf/text/dictionary_file.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

class MecabParser final : public LineParser {
 public:
  explicit MecabParser(const ReadOptions& options) : options_(options) { header = "EOS"; }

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
    rest = trim_end(take_until(rest, '\t'));
    const std::array fields{take_until(rest, ','), take_until(rest, ',')};
    add_written_label(tag_of(fields, fields[1].empty() ? 1 : 2), options_, line, sequence);
  }

 private:
  const ReadOptions& options_;
};

std::unique_ptr<LineParser> mecab_parser(const FileStart& /*start*/, const ReadOptions& options) {
  return std::make_unique<MecabParser>(options);
}

}  // namespace

extern const FormatTraits mecab_format{.name = "mecab", .parser = mecab_parser, .ending = ".mecab"};

}  // namespace suitei::crf
