#include <re2/re2.h>

#include <optional>
#include <string>

#include "crf/formats/format.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

class LinesOfText final : public DocumentSource {
 public:
  LinesOfText(io::TextReader source, const ReadOptions& options)
      : source_(std::move(source)), options_(options) {}

  bool read(std::vector<Document>& documents) override {
    if (!source_.read(block_)) return false;
    if (opening_) check_opening();
    std::uint64_t line = block_.first_line;
    for (std::string_view rest = block_.text; !rest.empty(); ++line) {
      documents.push_back(
          {.text = std::string(take_line(rest)), .file = source_.name(), .line = line});
    }
    return true;
  }

 private:
  /// A pipe may bring the brackets of indented JSON before its first key.
  void check_opening() {
    constexpr std::size_t enough = std::size_t{1} << 20U;
    opening_->append(block_.text, 0, enough);
    refuse_unnamed_json({source_.name(), *opening_}, options_);
    if (opening_->size() >= enough || opening_->find_first_not_of("[{ \t\n") != std::string::npos)
      opening_.reset();
  }

  io::TextReader source_;
  const ReadOptions& options_;
  io::TextBlock block_;
  /// The text so far, until it has shown whether it is JSON.
  std::optional<std::string> opening_ = "";
};

std::unique_ptr<DocumentSource> open_lines_of_text(const DocumentInput& input) {
  if (input.options.labelled) {
    throw InvalidArgument("raw text has no labels", "give annotations as spans, brat or columns");
  }
  io::TextReader source = input.open();
  // A byte that is not UTF-8 is then a token like any other.
  if (input.options.keep_going) source.leave_checks_to_caller();
  return std::make_unique<LinesOfText>(std::move(source), input.options);
}

}  // namespace

void refuse_unnamed_json(const FileStart& start, const ReadOptions& options) {
  // An object's first key, or a pair of a text and its spans; alone or in an array.
  static const RE2 record(R"(^\s*\[?\s*(\{\s*"[^"\n]*"\s*:|\[\s*"([^"\\\n]|\\.)*"\s*,\s*[\[{]))");
  if (options.format || start.first_line > 1 || !RE2::PartialMatch(start.text, record)) return;
  throw InputError({start.file}, "this starts like JSON or JSON Lines, but no name says so",
                   "add --format spans; to take the lines as they are, --format text or columns");
}

extern const FormatTraits text_format{.name = "text", .documents = open_lines_of_text};

}  // namespace suitei::crf
