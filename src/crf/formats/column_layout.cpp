#include "crf/formats/column_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "crf/formats/column_checks.h"
#include "crf/review/familiarity.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

struct SampledLine {
  Location line;
  std::size_t by_tabs;
  std::size_t by_spaces;
};

using LineSample = std::vector<SampledLine>;

/// Returns the first token lines, or nothing until a whole sequence has arrived. Lines that start
/// with "# " may be comments, so they are sampled only if there are no others.
LineSample sample_lines(const FileStart& start) {
  constexpr std::size_t enough = 1000;
  std::array<LineSample, 2> samples;
  auto& [tokens, hashes] = samples;
  Fields fields;
  bool complete = start.final;
  std::string_view text = start.text;
  for (std::uint64_t number = start.first_line; !text.empty() && tokens.size() < enough; ++number) {
    const std::string_view line = take_line(text);
    if (is_empty_row(line)) {
      complete = complete || !tokens.empty();
      continue;
    }
    const bool doubtful = line.starts_with("# ") && !contains(trim_end(line), '\t');
    LineSample& sample = doubtful ? hashes : tokens;
    if (is_document_start(line) || sample.size() == enough) continue;
    split_at_tabs(line, fields);
    const std::size_t by_tabs = fields.size();
    split_at_spaces(line, fields);
    sample.push_back({{start.file, number, line}, by_tabs, fields.size()});
  }
  if (!complete && tokens.size() < enough) return {};
  return tokens.empty() ? hashes : tokens;
}

struct Mode {
  std::size_t value = 0;
  std::size_t count = 0;
};

/// The most frequent width. A tie goes to the width that reached that count first.
Mode mode_of(const LineSample& sample, std::size_t SampledLine::* width) {
  std::map<std::size_t, std::size_t> counts;
  Mode best;
  for (const SampledLine& line : sample) {
    if (++counts[line.*width] > best.count) best = {line.*width, counts[line.*width]};
  }
  return best;
}

/// "New York⇥B-LOC" has two columns, and "York NNP⇥B-LOC" three. What tells them apart is that
/// spaces inside words give different counts from line to line.
std::size_t infer_width(const LineSample& sample, const ReadOptions& options) {
  const Mode tabs = mode_of(sample, &SampledLine::by_tabs);
  const Mode spaces = mode_of(sample, &SampledLine::by_spaces);
  if (tabs.value < 2) return spaces.value;
  if (spaces.count == sample.size()) {
    const bool fits_model = options.model && tabs.value == options.model->columns() + 1;
    const bool little_evidence = sample.size() < 3 && spaces.value > tabs.value;
    return fits_model && little_evidence ? tabs.value : spaces.value;
  }
  const bool some_without_spaces = std::ranges::any_of(sample, [&](const SampledLine& line) {
    return line.by_tabs == tabs.value && line.by_spaces <= tabs.value;
  });
  return some_without_spaces || 4 * spaces.count < 3 * sample.size() ? tabs.value : spaces.value;
}

/// Whether the line has the usual names of a word column and a label column, first and last.
bool names_columns(std::string_view line) {
  constexpr std::array words = {"word", "words",   "token", "tokens",
                                "form", "surface", "単語",  "表層形"};
  constexpr std::array labels = {"label", "labels", "tag",    "tags",  "pos",    "upos",
                                 "xpos",  "ner",    "entity", "chunk", "ラベル", "品詞"};
  Fields fields;
  split_at_spaces(line, fields);
  // Only what follows the last underscore is compared, so ner_tags counts as tags.
  const auto is_among = [](std::string_view field, const auto& names) {
    if (is_quoted(field)) field = field.substr(1, field.size() - 2);
    const std::string name = ascii_lower(field.substr(field.rfind('_') + 1));
    return std::ranges::find(names, name) != names.end();
  };
  return is_among(fields.front(), words) && is_among(fields.back(), labels);
}

/// Whether unlabelled lines such as "New York" are words, and not a word and something else: none
/// ends in a label, and the model knows them as well as it does their first parts.
bool are_whole_words(const LineSample& sample, const ReadOptions& options) {
  if (options.labelled || options.allowed_column || !reads_words_alone(options)) return false;
  std::size_t whole = 0;
  std::size_t first = 0;
  Fields fields;
  for (const SampledLine& sampled :
       std::span(sample).first(std::min<std::size_t>(sample.size(), 50))) {
    split_at_spaces(sampled.line.excerpt, fields);
    if (sampled.by_tabs > 1 || (fields.size() > 1 && (options.model->find_label(fields.back()) ||
                                                      fields.back() == options.unknown_label))) {
      return false;
    }
    whole += count_known_attributes(*options.model, trim_label(sampled.line.excerpt));
    first += count_known_attributes(*options.model, fields.front());
  }
  return whole > first || (sample.size() == 1 && fields.size() == 2 && fields.back().size() > 1);
}

bool has_placeholders(const SampledLine& sampled) {
  Fields fields;
  split_at_spaces(sampled.line.excerpt, fields);
  return fields.size() >= 3 && fields[1] == "-X-" && fields[2] == "_";
}

/// Throws for the formats that put a whole sequence on each line: JSON Lines and word/label pairs.
void refuse_sequence_lines(const LineSample& sample, const ReadOptions& options) {
  const auto is_json = [](const SampledLine& sampled) {
    const std::string_view line = trim_label(sampled.line.excerpt);
    return line.starts_with("{\"") && line.ends_with('}');
  };
  if (std::ranges::all_of(sample, is_json)) {
    throw InputError(sample.front().line, "this looks like JSON Lines, not columns",
                     "name the file .jsonl, or add --format spans");
  }
  for (const char mark : {'|', '/'}) {
    const auto is_tagged = [&](std::string_view field) {
      return field.size() > 2 && contains(field.substr(1, field.size() - 2), mark);
    };
    const auto has_tagged_words = [&](const SampledLine& sampled) {
      Fields fields;
      split_at_spaces(sampled.line.excerpt, fields);
      return sampled.by_tabs == 1 && std::ranges::all_of(fields, is_tagged);
    };
    const auto has_several = [](const SampledLine& sampled) { return sampled.by_spaces > 1; };
    if (options.label_separator.empty() && std::ranges::any_of(sample, has_several) &&
        std::ranges::all_of(sample, has_tagged_words)) {
      throw InputError(
          sample.front().line,
          fmt::format("this looks like a sentence of word{}label pairs on each line, not columns",
                      mark),
          "put one token on each line, with its label last, and a blank line after each sentence");
    }
  }
}

void refuse_conllu(const LineSample& sample) {
  const auto numbered = [](const SampledLine& sampled) {
    return sampled.line.excerpt.starts_with('#') ||
           (sampled.by_tabs == 10 && is_digit(sampled.line.excerpt.front()));
  };
  const SampledLine& first = sample.front();
  if ((first.line.excerpt.starts_with("1\t") || first.line.excerpt.starts_with("1-")) &&
      std::ranges::all_of(sample, numbered)) {
    throw InputError(first.line, "this looks like CoNLL-U",
                     "add --format conllu, or --format columns if the last column is the label");
  }
}

/// A file of comma-separated values would otherwise pass for a list of words.
void refuse_other_separators(const LineSample& sample) {
  for (const char separator : {',', ';', '|'}) {
    const auto separated = [&](const SampledLine& sampled) {
      const std::string_view line = trim_end(sampled.line.excerpt);
      const std::size_t last = line.rfind(separator);
      return last != std::string_view::npos &&
             (last + 1 == line.size() || !is_digit(line[last + 1]));
    };
    if (sample.size() >= 3 && std::ranges::all_of(sample, separated)) {
      throw InputError(sample.front().line,
                       fmt::format("the columns seem to be separated by '{}'", separator),
                       "separate them with tabs or spaces; if these are whole words, add "
                       "--format columns");
    }
  }
}

}  // namespace

bool reads_words_alone(const ReadOptions& options) {
  return options.model && options.model->columns() == 1;
}

bool is_document_start(std::string_view line) {
  take(line, byte_order_mark);
  line = trim_start(line);
  return take(line, "-DOCSTART-") && (line.empty() || is_space(line.front()));
}

std::optional<ColumnLayout> infer_layout(const FileStart& start, const ReadOptions& options) {
  LineSample sample = sample_lines(start);
  ColumnLayout layout;
  if (sample.size() > 1 && names_columns(sample.front().line.excerpt)) {
    layout.header = sample.front().line;
    std::erase_if(sample, [&](const SampledLine& sampled) {
      return sampled.line.excerpt.ends_with(layout.header.excerpt);
    });
  }
  if (sample.empty()) return start.final ? std::optional(layout) : std::nullopt;
  refuse_sequence_lines(sample, options);
  layout.width = infer_width(sample, options);
  if (layout.width > 1 && are_whole_words(sample, options)) layout.width = 1;
  const std::size_t columns_read =
      options.model ? options.model->columns() : options.template_columns;
  layout.placeholders =
      columns_read <= 1 && layout.width >= 3 && std::ranges::all_of(sample, has_placeholders);
  if (!options.format) refuse_conllu(sample);
  if (!options.format && layout.width == 1) refuse_other_separators(sample);
  layout.lines = sample.size();
  layout.quoted = std::ranges::all_of(
      sample, [](const SampledLine& sampled) { return is_quoted(trim_end(sampled.line.excerpt)); });
  layout.tabs = layout.width > 1 && mode_of(sample, &SampledLine::by_tabs).value == layout.width;
  for (const SampledLine& line : sample) {
    const bool fits = (layout.tabs ? line.by_tabs : line.by_spaces) == layout.width;
    if (fits && layout.example.line == 0) layout.example = line.line;
    if (line.by_tabs == layout.width && line.by_spaces > line.by_tabs) {
      layout.spaces_in_fields = true;
    }
  }
  if (!options.format && options.labelled && layout.width > 1) {
    std::vector<Location> lines;
    for (const SampledLine& sampled : sample) lines.push_back(sampled.line);
    refuse_mislaid_columns(lines, layout.tabs);
  }
  return layout;
}

}  // namespace suitei::crf
