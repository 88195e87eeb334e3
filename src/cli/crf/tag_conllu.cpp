#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "cli/crf/tag_output.h"
#include "crf/formats/line_parser.h"
#include "crf/text/unicode.h"
#include "crf/text/words.h"
#include "io/text/scanning.h"

namespace suitei::cli {
namespace {

std::string replacing(std::string_view text, std::string_view characters, char replacement) {
  std::string result(text);
  std::ranges::replace_if(result, [&](char c) { return contains(characters, c); }, replacement);
  return result;
}

/// With each run of white space as one space. Some readers end a line at U+0085 or U+2028.
std::string with_plain_spaces(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const crf::Character next = crf::first_character(text);
    if (!crf::is_white_space(next)) {
      result += text.substr(0, next.size);
    } else if (!result.ends_with(' ')) {
      result += ' ';
    }
    text.remove_prefix(next.size);
  }
  return result;
}

/// Labels go to the field that they were learnt from. Otherwise entities go to MISC, as NER=, and
/// any others to XPOS.
class ConlluWriter final : public TagWriter {
 public:
  explicit ConlluWriter(const TagContext& context) : context_(context) {}

  void add(const TaggedSequence& tagged) override {
    if (tagged.sequence.empty()) return;
    context_.format == crf::Format::conllu ? fill_lines(tagged) : make_lines(tagged);
  }

  std::string finish() override { return std::move(out_); }

 private:
  static constexpr std::size_t misc = 9;
  using Line = std::array<std::string, misc + 1>;

  struct Word {
    std::size_t token;
    std::string form;
    bool is_glued_to_next = false;
  };

  void fill_lines(const TaggedSequence& tagged) {
    crf::Fields fields;
    for (std::size_t t = 0; t < tagged.sequence.size(); ++t) {
      // A blank line among the comments would be an empty sentence.
      for (std::string_view rest = tagged.batch->lines_before(tagged.position, t); !rest.empty();) {
        if (const std::string_view other = take_line(rest); !is_blank(other))
          out_.append(other) += '\n';
      }
      const std::string_view text = trim_start(tagged.batch->line(tagged.position, t));
      (contains(trim_end(text), '\t') ? crf::split_at_tabs : crf::split_at_spaces)(text, fields);
      Line line;
      std::copy_n(fields.begin(), std::min(fields.size(), line.size()), line.begin());
      append_line(tagged, t, line);
    }
    out_ += tagged.batch->lines_before(tagged.position, tagged.sequence.size());
    out_ += '\n';
  }

  /// An analyser may take white space for a word, but CoNLL-U has no such FORM.
  static std::vector<Word> words_of(const crf::Sequence& sequence) {
    std::vector<crf::Extent> tokens;
    for (std::size_t t = 0; sequence.has_text() && t < sequence.size(); ++t)
      tokens.push_back(sequence.extent(t));
    if (!sequence.has_text())
      static_cast<void>(crf::join_words(sequence, {0, sequence.size()}, &tokens));
    std::vector<Word> words;
    words.reserve(sequence.size());
    bool ends_in_space = true;
    for (std::size_t t = 0; t < sequence.size(); ++t) {
      const std::string form = sequence.word(t).empty() ? "_" : with_plain_spaces(sequence.word(t));
      if (!ends_in_space && !form.starts_with(' '))
        words.back().is_glued_to_next = tokens[t - 1].end == tokens[t].begin;
      ends_in_space = form.ends_with(' ');
      if (form != " ") words.push_back({t, std::string(trim_start(trim_end(form)))});
    }
    return words;
  }

  void make_lines(const TaggedSequence& tagged) {
    const crf::Sequence& sequence = tagged.sequence;
    const std::vector<Word> words = words_of(sequence);
    if (words.empty()) return;
    const bool has_files = tagged.document != nullptr && tagged.document->fills_file;
    out_ += "# sent_id = ";
    if (has_files) out_ += replacing(sequence.file(), " \t\n/", '_') + ':';
    out_ += std::to_string(sequence.line());
    if (++pieces_ > 1) out_ += fmt::format("-{}", pieces_);
    out_ += "\n# text =";
    for (std::size_t i = 0; i < words.size(); ++i)
      out_.append(i > 0 && words[i - 1].is_glued_to_next ? "" : " ").append(words[i].form);
    out_ += '\n';
    for (std::size_t i = 0; i < words.size(); ++i) {
      Line line{std::to_string(i + 1), words[i].form};
      if (words[i].is_glued_to_next) line[misc] = "SpaceAfter=No";
      append_line(tagged, words[i].token, line);
    }
    out_ += '\n';
  }

  static void set_misc(std::string& field, std::string_view key, std::string_view value) {
    std::string result;
    for (std::string_view rest = field == "_" ? "" : std::string_view(field); !rest.empty();) {
      const std::string_view item = take_until(rest, '|');
      if (!item.starts_with(key)) result.append(item) += '|';
    }
    field = result.append(key).append(value);
  }

  void append_line(const TaggedSequence& tagged, std::size_t token, Line& line) {
    const std::size_t label = tagged.prediction.labels()[token];
    const bool is_in_misc = !context_.label_field && context_.model.marks_entities();
    const std::string name =
        replacing(context_.model.labels()[label], is_in_misc ? " \t\r\n|=" : " \t\r\n", '_');
    if (is_in_misc) {
      set_misc(line[misc], "NER=", name);
    } else {
      line[crf::field_index(context_.label_field.value_or(crf::LabelField::xpos))] = name;
    }
    if (context_.details.confidence) {
      set_misc(line[misc],
               "Confidence=", fmt::format("{:.6f}", tagged.prediction.marginal(token, label)));
    }
    std::ranges::replace(line, "", "_");
    fmt::format_to(std::back_inserter(out_), "{}\n", fmt::join(line, "\t"));
  }

  const TagContext& context_;
  std::size_t pieces_ = 0;
  std::string out_;
};

}  // namespace

const OutputFormat conllu_output{.name = "conllu", .writer = make_writer<ConlluWriter>};

}  // namespace suitei::cli
