#include "crf/formats/format.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

class LinesOfText final : public DocumentSource {
 public:
  explicit LinesOfText(io::TextReader source) : source_(std::move(source)) {}

  bool read(std::vector<Document>& documents) override {
    if (!source_.read(block_)) return false;
    std::uint64_t line = block_.first_line;
    for (std::string_view rest = block_.text; !rest.empty(); ++line) {
      documents.push_back(
          {.text = std::string(take_line(rest)), .file = source_.name(), .line = line});
    }
    return true;
  }

 private:
  io::TextReader source_;
  io::TextBlock block_;
};

std::unique_ptr<DocumentSource> open_lines_of_text(const DocumentInput& input) {
  if (input.options.labelled) {
    throw InvalidArgument("raw text has no labels", "give annotations as spans, brat or columns");
  }
  io::TextReader source = input.open();
  // A byte that is not UTF-8 is then a token like any other.
  if (input.options.keep_going) source.leave_checks_to_caller();
  return std::make_unique<LinesOfText>(std::move(source));
}

}  // namespace

extern const FormatTraits text_format{.name = "text", .documents = open_lines_of_text};

}  // namespace suitei::crf
