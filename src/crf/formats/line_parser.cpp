#include "crf/formats/line_parser.h"

#include "io/text/scanning.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {
constexpr std::size_t most_fields = limits::crf_columns + 3;
}

void split_at_tabs(std::string_view line, Fields& fields) {
  fields.clear();
  line = trim_end(line);
  for (std::size_t begin = 0; begin < line.size() && fields.size() < most_fields;) {
    std::size_t end = begin;
    while (end < line.size() && line[end] != '\t') ++end;
    const std::string_view field(line.data() + begin, end - begin);
    const std::string_view trimmed = trim_start(trim_end(field));
    fields.push_back(trimmed.empty() ? field : trimmed);
    begin = end + 1;
  }
}

void split_at_spaces(std::string_view line, Fields& fields) {
  fields.clear();
  for (line = trim_start(line); !line.empty() && fields.size() < most_fields;) {
    std::size_t size = 1;
    while (size < line.size() && !is_space(line[size])) ++size;
    fields.emplace_back(line.data(), size);
    line = trim_start(line.substr(size));
  }
}

void add_written_label(std::string_view text, const ReadOptions& options, const Location& line,
                       Sequence& sequence) {
  if (const std::string_view trimmed = trim_label(text); !trimmed.empty()) text = trimmed;
  if (text.empty() && options.labelled) {
    throw InputError(
        line, "the label is empty",
        "if it is not known, write a marker such as ? and name it with --unknown-label");
  }
  if (text.empty() || text == options.unknown_label) return;
  const std::string_view separator = options.label_separator;
  if (separator.empty() || text == separator) {
    sequence.add_label(text);
    return;
  }
  while (!text.empty()) {
    const std::string_view label = take_until(text, separator);
    if (!label.empty()) sequence.add_label(label);
  }
}

}  // namespace suitei::crf
