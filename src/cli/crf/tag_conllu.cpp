#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "cli/crf/tag_output.h"
#include "crf/formats/line_parser.h"
#include "crf/text/unicode.h"
#include "io/table/cells.h"
#include "io/text/scanning.h"
#include "suitei/crf/segment.h"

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

constexpr std::size_t misc_field = 9;
using ConlluLine = std::array<std::string, misc_field + 1>;

void set_misc(std::string& field, std::string_view key, std::string_view value) {
  std::string result;
  for (std::string_view rest = field == "_" ? "" : std::string_view(field); !rest.empty();) {
    const std::string_view item = take_until(rest, '|');
    if (!item.starts_with(key)) result.append(item) += '|';
  }
  field = result.append(key).append(value);
}

/// Labels go to the field that they were learnt from. Otherwise entities go to MISC, as NER=, and
/// any others to XPOS.
void append_word_line(const TagContext& context, const crf::Labelling& found, std::size_t token,
                      ConlluLine& line, std::string& out) {
  const bool is_in_misc = !context.label_field && context.model.marks_entities();
  const std::string name = replacing(context.model.labels()[found.labels[token]],
                                     is_in_misc ? " \t\r\n|=" : " \t\r\n", '_');
  if (is_in_misc) {
    set_misc(line[misc_field], "NER=", name);
  } else {
    line[crf::field_index(context.label_field.value_or(crf::LabelField::xpos))] = name;
  }
  constexpr std::size_t lemma_field = 2;
  if (context.details.entries && (line[lemma_field].empty() || line[lemma_field] == "_")) {
    // A word that the dictionary lacks is its own base form.
    const std::string lemma = with_plain_spaces(crf::lemma_of(found.entries[token]));
    line[lemma_field] = is_blank(lemma) ? line[1] : trim_start(trim_end(lemma));
  }
  if (context.details.confidence)
    set_misc(line[misc_field], "Confidence=", fmt::format("{:.6f}", found.confidence[token]));
  std::ranges::replace(line, "", "_");
  fmt::format_to(std::back_inserter(out), "{}\n", fmt::join(line, "\t"));
}

/// For input that is CoNLL-U itself.
void fill_lines(const TagContext& context, const Tagged& tagged, std::string& out) {
  crf::Fields fields;
  for (std::size_t t = 0; t < tagged.size(); ++t) {
    // A blank line among the comments would be an empty sentence.
    for (std::string_view rest = tagged.batch->lines_before(tagged.position, t); !rest.empty();) {
      if (const std::string_view other = take_line(rest); !is_blank(other))
        out.append(other) += '\n';
    }
    const std::string_view text = trim_start(tagged.batch->line(tagged.position, t));
    (contains(trim_end(text), '\t') ? crf::split_at_tabs : crf::split_at_spaces)(text, fields);
    ConlluLine line;
    std::copy_n(fields.begin(), std::min(fields.size(), line.size()), line.begin());
    append_word_line(context, tagged.found, t, line, out);
  }
  out.append(tagged.batch->lines_before(tagged.position, tagged.size())) += '\n';
}

struct ConlluWord {
  std::size_t token;
  std::string form;
  bool is_glued_to_next = false;
};

/// An analyser may take white space for a word, but CoNLL-U has no such FORM.
std::vector<ConlluWord> conllu_words(std::string_view text, std::span<const crf::Extent> tokens) {
  std::vector<ConlluWord> words;
  words.reserve(tokens.size());
  bool ends_in_space = true;
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    const std::string_view word = tokens[t].of(text);
    const std::string form = word.empty() ? "_" : with_plain_spaces(word);
    if (!ends_in_space && !form.starts_with(' '))
      words.back().is_glued_to_next = tokens[t - 1].end == tokens[t].begin;
    ends_in_space = form.ends_with(' ');
    if (form != " ") words.push_back({t, std::string(trim_start(trim_end(form)))});
  }
  return words;
}

void make_lines(const TagContext& context, const Tagged& tagged, std::string& out) {
  std::string buffer;
  const std::string_view text = tagged.text(context.format, buffer);
  const std::vector<ConlluWord> words = conllu_words(text, tagged.found.tokens);
  if (words.empty()) return;
  out += "# sent_id = ";
  if (tagged.document != nullptr && tagged.document->fills_file)
    out += replacing(tagged.document->file, " \t\n/", '_') + ':';
  out += std::to_string(tagged.line()) + "\n# text =";
  for (std::size_t i = 0; i < words.size(); ++i)
    out.append(i > 0 && words[i - 1].is_glued_to_next ? "" : " ").append(words[i].form);
  out += '\n';
  for (std::size_t i = 0; i < words.size(); ++i) {
    ConlluLine line{std::to_string(i + 1), words[i].form};
    if (words[i].is_glued_to_next) line[misc_field] = "SpaceAfter=No";
    append_word_line(context, tagged.found, words[i].token, line, out);
  }
  out += '\n';
}

void write_conllu(const TagContext& context, const Tagged& tagged, std::string& out) {
  (context.format == crf::Format::conllu ? fill_lines : make_lines)(context, tagged, out);
  // The format asks for NFC.
  out = io::compose(out);
}

void ask_for_conllu(const crf::Model& model, crf::Details& details) {
  details.entries = crf::dictionary_width(model) > 0;
}

}  // namespace

const OutputFormat conllu_output{.name = "conllu", .write = write_conllu, .ask = ask_for_conllu};

}  // namespace suitei::cli
