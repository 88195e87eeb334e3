// Columns as CRF++ and Wapiti read them: every line that is not blank is a token, and white space
// always separates. Nothing is taken for a header, a comment or a quote.

#include <fmt/core.h>

#include "crf/formats/format.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

class PlainParser final : public LineParser {
 public:
  PlainParser(std::size_t width, const ReadOptions& options) : width_(width), options_(options) {}

  [[nodiscard]] bool is_token(const Location& /*line*/, bool /*first*/) const override {
    return true;
  }

  void add_token(const Location& line, Sequence& sequence) const override {
    thread_local Fields fields;
    split_at_spaces(line.excerpt, fields);
    // In training, a missing label would otherwise make a label of the column before it.
    if (options_.template_columns > 0 && fields.size() != width_) {
      throw InputError(
          line, fmt::format("found {} columns, but the first line has {}", fields.size(), width_));
    }
    sequence.add_token();
    if (options_.labelled && !fields.empty()) {
      add_written_label(fields.back(), options_, line, sequence);
      fields.pop_back();
    }
    for (const std::string_view field : fields) sequence.add_column(field);
  }

 private:
  std::size_t width_;
  const ReadOptions& options_;
};

std::unique_ptr<LineParser> plain_parser(const FileStart& start, const ReadOptions& options) {
  Fields fields;
  for (std::string_view text = start.text; fields.empty() && !text.empty();)
    split_at_spaces(take_line(text), fields);
  return fields.empty() && !start.final ? nullptr
                                        : std::make_unique<PlainParser>(fields.size(), options);
}

}  // namespace

extern const FormatTraits plain_format{.name = "plain", .parser = plain_parser};

}  // namespace suitei::crf
