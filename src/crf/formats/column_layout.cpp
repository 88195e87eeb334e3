#include "crf/formats/column_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

struct SampledLine {
  Location line;
  std::size_t by_tabs;
  std::size_t by_spaces;
};

using LineSample = std::vector<SampledLine>;

/// The first lines that are surely tokens or, failing that, those that may be comments.
LineSample sample_lines(const FileStart& start) {
  constexpr std::size_t enough = 1000;
  std::array<LineSample, 2> samples;
  auto& [tokens, hashes] = samples;
  Fields fields;
  bool complete = start.final;
  std::string_view text = start.text;
  for (std::uint64_t number = 1; !text.empty() && tokens.size() < enough; ++number) {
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

struct Commonest {
  std::size_t value = 0;
  std::size_t count = 0;
};

/// Among equals, the one that got there first.
Commonest commonest(const LineSample& sample, std::size_t SampledLine::* width) {
  std::map<std::size_t, std::size_t> counts;
  Commonest best;
  for (const SampledLine& line : sample) {
    if (++counts[line.*width] > best.count) best = {line.*width, counts[line.*width]};
  }
  return best;
}

/// "New York⇥B-LOC" has two columns, and "York NNP⇥B-LOC" three. What tells them apart is that
/// spaces inside words give different counts from line to line.
std::size_t judge_width(const LineSample& sample, const ReadOptions& options) {
  const Commonest tabs = commonest(sample, &SampledLine::by_tabs);
  const Commonest spaces = commonest(sample, &SampledLine::by_spaces);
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
  const auto is_among = [](std::string_view field, const auto& names) {
    const std::string name =
        ascii_lower(is_quoted(field) ? field.substr(1, field.size() - 2) : field);
    return std::ranges::find(names, name) != names.end();
  };
  return is_among(fields.front(), words) && is_among(fields.back(), labels);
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

bool is_document_start(std::string_view line) {
  line = trim_start(line);
  return take(line, "-DOCSTART-") && (line.empty() || is_space(line.front()));
}

std::optional<ColumnLayout> judge_layout(const FileStart& start, const ReadOptions& options) {
  LineSample sample = sample_lines(start);
  ColumnLayout layout;
  if (sample.size() > 1 && names_columns(sample.front().line.excerpt)) {
    layout.header_line = sample.front().line.line;
    sample.erase(sample.begin());
  }
  if (sample.empty()) return start.final ? std::optional(layout) : std::nullopt;
  layout.width = judge_width(sample, options);
  if (!options.format) refuse_conllu(sample);
  if (!options.format && layout.width == 1) refuse_other_separators(sample);
  layout.lines = sample.size();
  layout.quoted = std::ranges::all_of(
      sample, [](const SampledLine& sampled) { return is_quoted(trim_end(sampled.line.excerpt)); });
  layout.tabs = layout.width > 1 && commonest(sample, &SampledLine::by_tabs).value == layout.width;
  for (const SampledLine& line : sample) {
    const bool fits = (layout.tabs ? line.by_tabs : line.by_spaces) == layout.width;
    if (fits && layout.example.line == 0) layout.example = line.line;
    if (line.by_tabs == layout.width && line.by_spaces > line.by_tabs) {
      layout.spaces_in_fields = true;
    }
  }
  return layout;
}

}  // namespace suitei::crf
