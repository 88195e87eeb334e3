// brat's standoff format: NAME.txt, and NAME.ann with lines such as "T1<tab>PER 0 5<tab>Marie".

#include "crf/formats/annotations/brat.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "base/text.h"
#include "crf/formats/annotations/span_placer.h"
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
  std::string text;
  std::vector<char> buffer(std::size_t{1} << 16U);
  while (const std::size_t count = bytes->read(buffer)) {
    if (text.size() + count > limits::document_bytes) {
      throw InputError({path.string()}, fmt::format("the text is larger than {} MiB",
                                                    limits::document_bytes >> 20U));
    }
    text.append(buffer.data(), count);
  }
  if (const std::size_t valid = valid_utf8_prefix(text); valid < text.size()) {
    const auto line = std::ranges::count(std::string_view(text).substr(0, valid), '\n') + 1;
    throw InputError({path.string(), static_cast<std::uint64_t>(line)},
                     fmt::format("the text is not {}", encoding.empty() ? "UTF-8" : encoding),
                     "name its encoding with --encoding");
  }
  return text;
}

std::string_view take_brat_word(std::string_view& rest) {
  rest = trim_start(rest);
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  rest = trim_start(rest.substr(word.size()));
  return word;
}

/// The ids of the text-bound annotations that trigger an event, as T2 does in "E1⇥Regulation:T2".
std::set<std::string_view> event_triggers(std::string_view annotations) {
  std::set<std::string_view> triggers;
  while (!annotations.empty()) {
    std::string_view line = take_line(annotations);
    if (!take_brat_word(line).starts_with('E')) continue;
    const std::string_view trigger = take_brat_word(line);
    triggers.insert(trigger.substr(trigger.rfind(':') + 1));
  }
  return triggers;
}

/// Appends the fragments of an entity, given the `rest` of its line: "PER 0 5;6 11⇥Marie Curie".
void parse_entity(const Location& line, std::string_view rest, std::vector<StatedSpan>& spans) {
  const std::string type(take_brat_word(rest));
  const std::size_t first = spans.size();
  do {
    const std::optional<std::size_t> start = take_count(rest = trim_start(rest));
    const std::optional<std::size_t> end = take_count(rest = trim_start(rest));
    if (!start || !end) {
      throw InputError(line, "expected an entity's type, start and end", "write T1⇥PER 0 5⇥Marie");
    }
    spans.push_back({.start = *start,
                     .end = *end,
                     .type = type,
                     .line = line.line,
                     .continues = spans.size() > first});
  } while (take(rest, ";"));
  spans[first].text = trim_start(rest);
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
    std::vector<StatedDocument> batch;
    for (std::size_t bytes = 0; bytes < batch_size && next_ < files_.size(); ++next_) {
      const fs::path path = fs::path(files_[next_]).replace_extension(".txt");
      Document document{.text = verbatim_text(path, options_.encoding),
                        .file = path.string(),
                        .line = 1,
                        .fills_file = true};
      bytes += document.text.size();
      if (options_.labelled) {
        annotate(std::move(document), batch);
      } else {
        documents.push_back(std::move(document));
      }
    }
    placer_.place(std::move(batch), documents);
    return true;
  }

  [[nodiscard]] std::string description() const override {
    return options_.labelled ? "read as brat's standoff files" : "";
  }

 private:
  void annotate(Document document, std::vector<StatedDocument>& batch) {
    io::TextReader reader(files_[next_], options_.encoding);
    const std::string annotations = reader.read_rest();
    try {
      batch.push_back({std::move(document),
                       brat_spans(annotations, reader.name()),
                       OffsetRule{},
                       {reader.name(), 1, next_}});
    } catch (const InputError& fault) {
      log_.add_fault(fault, next_);
    }
  }

  const ReadOptions& options_;
  AnnotationLog& log_;
  SpanPlacer placer_{options_.offset_unit, log_};
  std::vector<fs::path> files_;
  std::size_t next_ = 0;
};

std::unique_ptr<DocumentSource> open_brat_files(const DocumentInput& input) {
  if (input.path == "-") throw InvalidArgument("brat needs a folder or an .ann file, not a pipe");
  return std::make_unique<BratFiles>(input);
}

}  // namespace

std::vector<StatedSpan> brat_spans(std::string_view annotations, std::string_view file) {
  const std::set<std::string_view> triggers = event_triggers(annotations);
  std::vector<StatedSpan> stated;
  for (Location line{file, 1}; !annotations.empty(); ++line.line) {
    line.excerpt = take_line(annotations);
    if (is_empty_row(line.excerpt)) continue;
    std::string_view rest = line.excerpt;
    const std::string_view id = take_brat_word(rest);
    // Relations, events, attributes, modifiers, normalisations, notes and equivalences.
    if (contains("REAMN#*", id.front())) continue;
    if (id.front() != 'T') {
      throw InputError(line, "the line does not start with one of brat's ids, such as T1",
                       "write T1⇥PER 0 5⇥Marie");
    }
    if (!triggers.contains(id)) parse_entity(line, rest, stated);
  }
  return stated;
}

extern const FormatTraits brat_format{
    .name = "brat", .ending = ".ann", .documents = open_brat_files};

}  // namespace suitei::crf
