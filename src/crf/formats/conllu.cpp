#include "crf/formats/conllu.h"

#include <fmt/core.h>

#include "crf/formats/format.h"
#include "crf/text/unicode.h"
#include "crf/text/words.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

class ConlluParser final : public LineParser {
 public:
  explicit ConlluParser(const ReadOptions& options)
      : options_(options),
        label_field_(field_index(options.label_field.value_or(LabelField::upos))) {}

  [[nodiscard]] bool is_token(const Location& line, bool /*first*/) const override {
    std::string_view text = trim_start(line.excerpt);
    if (text.starts_with('#')) return false;
    const bool range_or_empty_node =
        take_count(text) && (take(text, "-") || take(text, ".")) && take_count(text) > 0;
    return !range_or_empty_node;
  }

  void add_token(const Location& line, Sequence& sequence) const override {
    thread_local Fields fields;
    const std::string_view text = trim_start(line.excerpt);
    (contains(trim_end(text), '\t') ? split_at_tabs : split_at_spaces)(text, fields);
    if (fields.size() != field_count) {
      throw InputError(
          line, fmt::format("found {} fields, but CoNLL-U has {}", fields.size(), field_count),
          "separate fields with tabs and start comments with #; for other files, name the "
          "--format");
    }
    std::string_view rest = fields[0];
    const std::optional<std::size_t> id = take_count(rest);
    if (!id || !rest.empty()) throw InputError(line, "the line does not start with a word's ID");
    if (id == 1 && !sequence.empty()) {
      throw InputError(line, "word 1 is not the first of its sentence",
                       "end each sentence with a blank line");
    }
    if (id != 1 && sequence.empty()) {
      throw InputError(line, fmt::format("the sentence starts with word {}", *id),
                       "a blank line ends a sentence; remove any inside one");
    }
    sequence.add_token().add_column(fields[1]);
    const std::string_view label = fields[label_field_];
    // In FEATS, "_" is a label like any other, and "|" does not separate candidates.
    if (options_.label_field == LabelField::feats && label != options_.unknown_label) {
      sequence.add_label(label);
    } else if (label != "_")
      add_written_label(label, options_, line, sequence);
  }

 private:
  static constexpr std::size_t field_count = 10;

  const ReadOptions& options_;
  std::size_t label_field_;
};

std::unique_ptr<LineParser> conllu_parser(const FileStart& /*start*/, const ReadOptions& options) {
  return std::make_unique<ConlluParser>(options);
}

std::string_view text_comment(std::string_view lines) {
  std::string_view text;
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    if (take(line, "#") && trim_label(take_until(line, '=')) == "text")
      text = trim_start(trim_end(line));
  }
  return text;
}

/// Whether `text` is the words in order, with only white space between.
bool find_words_in(std::string_view text, const Sequence& sequence, std::vector<Extent>& words) {
  std::string_view rest = text;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    const std::string_view word = sequence.word(t);
    while (!take(rest, word)) {
      if (rest.empty()) return false;
      const Character next = first_character(rest);
      if (next.kind != CharacterKind::space) return false;
      rest.remove_prefix(next.size);
    }
    const std::size_t end = text.size() - rest.size();
    words.push_back({end - word.size(), end});
  }
  return rest.empty();
}

/// For each word, whether the next follows it without a space.
std::vector<bool> glued_words(const SequenceBatch& batch, std::size_t sentence) {
  const Sequence& sequence = batch.sequences()[sentence];
  const auto is_glued = [](std::string_view line) {
    return line.find("SpaceAfter=No") != std::string_view::npos;
  };
  std::vector<bool> glued(sequence.size());
  // A multiword token, such as "2-3 don't", says what follows its last word.
  std::size_t last = 0;
  std::string_view range;
  std::string_view form;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    for (std::string_view lines = batch.lines_before(sentence, t); !lines.empty();) {
      std::string_view line = take_line(lines);
      if (!take_count(line) || !take(line, "-")) continue;
      last = take_count(line).value_or(0);
      form = range = trim_start(line);
    }
    glued[t] = t + 1 < last
                   ? take(form, sequence.word(t)) &&
                         form.starts_with(sequence.word(std::min(t + 1, sequence.size() - 1)))
                   : is_glued(t + 1 == last ? range : batch.line(sentence, t));
  }
  return glued;
}

}  // namespace

std::string conllu_text(const SequenceBatch& batch, std::size_t sentence,
                        std::vector<Extent>& words) {
  const Sequence& sequence = batch.sequences()[sentence];
  const std::string_view text = text_comment(batch.lines_before(sentence, 0));
  words.clear();
  if (find_words_in(text, sequence, words)) return std::string(text);
  words.clear();
  return join_words(sequence, {0, sequence.size()}, &words, glued_words(batch, sentence));
}

extern const FormatTraits conllu_format{
    .name = "conllu", .parser = conllu_parser, .ending = ".conllu", .has_label_field = true};

}  // namespace suitei::crf
