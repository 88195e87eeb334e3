// brat's standoff format: NAME.txt, and NAME.ann with lines such as "T1<tab>PER 0 5<tab>Marie".

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/formats/annotations/offsets.h"
#include "crf/formats/format.h"
#include "io/text/scanning.h"
#include "io/text/transcoder.h"

namespace suitei::crf {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> annotation_files(const fs::path& path, bool labelled, AnnotationLog& log) {
  if (!fs::is_directory(path)) return {fs::path(path).replace_extension(".ann")};
  std::vector<fs::path> files;
  std::vector<fs::path> texts;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (is_hidden) entry.disable_recursion_pending();
    if (!is_hidden && entry->path().extension() == (labelled ? ".ann" : ".txt")) {
      files.push_back(fs::path(entry->path()).replace_extension(".ann"));
    } else if (!is_hidden && entry->path().extension() == ".txt") {
      texts.push_back(entry->path());
    }
  }
  if (error) throw IoError("list", path.string(), error.value());
  if (files.empty()) {
    throw InputError({path.string()},
                     fmt::format("the folder has no {} file", labelled ? ".ann" : ".txt"),
                     "a folder is read as brat's pairs of NAME.txt and NAME.ann; name other files "
                     "one by one");
  }
  std::ranges::sort(files);
  std::erase_if(texts, [&](fs::path text) {
    return std::ranges::binary_search(files, text.replace_extension(".ann"));
  });
  std::ranges::sort(texts);
  for (const fs::path& text : texts) {
    log.add(warning::skipped_records, "texts left out because they have no .ann file",
            text.string(), 1);
  }
  return files;
}

/// With its line ends and byte-order mark as they are, since offsets count them.
std::string verbatim_text(const fs::path& path, const std::string& encoding) {
  std::unique_ptr<io::ByteSource> bytes = io::open_bytes(path);
  if (!encoding.empty()) bytes = io::to_utf8(std::move(bytes), encoding);
  std::string text = io::read_all(*bytes);
  if (text.size() > limits::document_bytes) {
    throw InputError({path.string()},
                     fmt::format("the text is larger than {} MiB", limits::document_bytes >> 20U));
  }
  if (const std::size_t valid = valid_utf8_prefix(text); valid < text.size()) {
    const auto line = std::ranges::count(std::string_view(text).substr(0, valid), '\n') + 1;
    throw InputError({path.string(), static_cast<std::uint64_t>(line)},
                     fmt::format("the text is not {}", encoding.empty() ? "UTF-8" : encoding),
                     "name its encoding with --encoding");
  }
  return text;
}

/// Appends the fragments of one entity. Those that only a line end parts are one, as brat cannot
/// write such a span whole. Returns whether there is just one.
bool parse_entity(const Location& line, std::vector<StatedSpan>& spans) {
  std::string_view rest = line.excerpt;
  const auto take_word = [&] {
    rest = trim_start(rest);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    rest = trim_start(rest.substr(word.size()));
    return word;
  };
  take_word();
  const std::string type(take_word());
  const std::size_t first = spans.size();
  do {
    const std::optional<std::size_t> start = take_count(rest = trim_start(rest));
    const std::optional<std::size_t> end = take_count(rest = trim_start(rest));
    if (!start || !end) {
      throw InputError(line, "expected an entity's type, start and end", "write T1⇥PER 0 5⇥Marie");
    }
    if (spans.size() > first && *start - spans.back().end <= 2) {
      spans.back().end = *end;
    } else {
      spans.push_back({*start, *end, type, {}, line.line});
    }
  } while (take(rest, ";"));
  if (spans.size() > first + 1) return false;
  if (!is_blank(rest)) spans.back().text = trim_start(rest);
  return true;
}

class BratFiles final : public DocumentSource {
 public:
  explicit BratFiles(const DocumentInput& input)
      : options_(input.options),
        log_(input.log),
        files_(annotation_files(input.path, options_.labelled, log_)) {}

  bool read(std::vector<Document>& documents) override {
    constexpr std::size_t batch_size = std::size_t{1} << 20U;
    if (next_ == files_.size()) return false;
    for (std::size_t bytes = 0; bytes < batch_size && next_ < files_.size(); ++next_) {
      const fs::path path = fs::path(files_[next_]).replace_extension(".txt");
      Document& document =
          documents.emplace_back(Document{.text = verbatim_text(path, options_.encoding),
                                          .file = path.string(),
                                          .line = 1,
                                          .fills_file = true});
      if (options_.labelled) annotate(document, documents.size() - 1, files_[next_]);
      bytes += document.text.size();
    }
    placer_.settle(documents);
    return true;
  }

 private:
  void annotate(Document& document, std::size_t position, const fs::path& path) {
    io::TextReader reader(path, options_.encoding);
    placer_.place(document, position, brat_spans(reader.read_rest(), reader.name(), log_),
                  OffsetUnit::code_points, {reader.name()});
  }

  const ReadOptions& options_;
  AnnotationLog& log_;
  SpanPlacer placer_{log_};
  std::vector<fs::path> files_;
  std::size_t next_ = 0;
};

std::unique_ptr<DocumentSource> open_brat_files(const DocumentInput& input) {
  if (input.path == "-") throw InvalidArgument("brat needs a folder or an .ann file, not a pipe");
  return std::make_unique<BratFiles>(input);
}

}  // namespace

std::vector<StatedSpan> brat_spans(std::string_view annotations, std::string_view file,
                                   AnnotationLog& log) {
  std::vector<StatedSpan> stated;
  for (Location line{file, 1}; !annotations.empty(); ++line.line) {
    line.excerpt = take_line(annotations);
    // The others are relations, events, attributes and notes.
    if (line.excerpt.size() < 2 || line.excerpt[0] != 'T' || !is_digit(line.excerpt[1])) continue;
    if (!parse_entity(line, stated)) {
      log.add(warning::span_fragments, "spans in several fragments, each taken as an entity", file,
              line.line, line.excerpt);
    }
  }
  return stated;
}

extern const FormatTraits brat_format{
    .name = "brat", .ending = ".ann", .documents = open_brat_files};

}  // namespace suitei::crf
