#include <fmt/core.h>

#include "crf/formats/format.h"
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
    // Having no features is a label, and their bars part no candidates.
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

}  // namespace

extern const FormatTraits conllu_format{
    .name = "conllu", .parser = conllu_parser, .ending = ".conllu", .has_label_field = true};

}  // namespace suitei::crf
