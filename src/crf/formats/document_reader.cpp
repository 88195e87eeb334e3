#include "crf/formats/document_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/team.h"
#include "crf/features/resources.h"
#include "crf/formats/format.h"
#include "crf/formats/read_options.h"
#include "crf/text/span_labels.h"

namespace suitei::crf {
namespace {

void log_fault(AnnotationLog& log, const Document& document, const SpanFault& fault) {
  const auto add = [&](WarningCode code, std::string_view what) {
    const std::string_view before = Extent{0, fault.span.bytes.begin}.of(document.text);
    const bool counts_lines = document.fills_file && log.shows_next(code);
    log.add(code, what, document.file,
            document.line + (counts_lines ? std::ranges::count(before, '\n') : 0),
            fault.span.bytes.of(document.text));
  };
  switch (fault.kind) {
    case SpanFault::Kind::spaces:
      return add(warning::span_spaces, "spans with white space at an end, which was left out");
    case SpanFault::Kind::cuts_token:
      return add(warning::span_cuts_token, "spans that cut a token, and so label all of it");
    case SpanFault::Kind::overlaps:
      return add(warning::span_overlaps, "spans that overlap a longer one, and so label nothing");
  }
}

class HeldDocuments final : public DocumentSource {
 public:
  explicit HeldDocuments(std::vector<Document> documents) : documents_(std::move(documents)) {}

  bool read(std::vector<Document>& documents) override {
    constexpr std::size_t batch_bytes = std::size_t{1} << 20U;
    if (next_ == documents_.size()) return false;
    for (std::size_t bytes = 0; bytes < batch_bytes && next_ < documents_.size();)
      bytes += 1 + documents.emplace_back(std::move(documents_[next_++])).text.size();
    return true;
  }

 private:
  std::vector<Document> documents_;
  std::size_t next_ = 0;
};

}  // namespace

DocumentStream::DocumentStream(std::vector<Document> documents, ReadOptions options)
    : format_(Format::spans),
      options_(std::move(options)),
      source_(std::make_unique<HeldDocuments>(std::move(documents))) {}

DocumentStream::DocumentStream(const std::filesystem::path& path,
                               std::function<io::TextReader()> open, ReadOptions options)
    : name_(io::display_name(path)),
      format_(format_of(path, options)),
      options_(complete_options(std::move(options), format_, name_)) {
  if (!holds_text(format_)) {
    throw InvalidArgument("only the formats text, spans, brat and fields hold documents");
  }
  source_ = traits_of(format_).documents({path, std::move(open), options_, log_});
}

bool DocumentStream::read(std::vector<Document>& documents) {
  documents.clear();
  while (documents.empty() && source_) {
    if (!source_->read(documents)) finish();
    texts_ += documents.size();
    texts_without_entities_ += std::ranges::count_if(documents, [](const Document& document) {
      return document.spans && document.spans->empty();
    });
    // After a fault, the rest of the file is read only to list the others.
    if (log_.has_faults() && !options_.keep_going) documents.clear();
  }
  return !documents.empty();
}

void DocumentStream::finish() {
  const std::string description = std::exchange(source_, nullptr)->description();
  if (options_.on_note && !description.empty()) {
    std::string note = fmt::format("{}: {}", name_, description);
    // Neither doccano nor brat tells a text with no entity from one that nobody has looked at.
    if (texts_without_entities_ > 0) {
      note += fmt::format("; {} of {} texts have no entity", texts_without_entities_, texts_);
    }
    options_.on_note(note);
  }
  log_.report(name_, options_, /*has_data=*/texts_ > 0);
}

bool DocumentStream::read(std::vector<Document>& documents, std::vector<Sequence>& sequences) {
  const FeatureTemplate features = options_.model ? options_.model->feature_template()
                                                  : options_.features.value_or(FeatureTemplate());
  // A TrainingJob fits the tokeniser and learns nested spans, and scoring takes spans as they are.
  const bool loses_spans =
      !options_.model && features.resources().splitter().name() != fitted_tokenizer_name;
  sequences.clear();
  while (sequences.empty() && read(documents)) {
    std::vector<std::vector<Sequence>> pieces(documents.size());
    std::vector<std::vector<SpanFault>> faults(documents.size());
    Team team(documents.size() < 64 ? 1 : resolve_threads(options_.threads));
    team.for_each(documents.size(), [&](std::size_t i, int /*member*/) {
      append_labelled_pieces(documents[i], features.resources().splitter(), pieces[i], faults[i]);
    });
    for (std::size_t i = 0; i < documents.size(); ++i) {
      std::ranges::move(pieces[i], std::back_inserter(sequences));
      for (const SpanFault& fault : faults[i]) {
        if (fault.kind == SpanFault::Kind::spaces || loses_spans)
          log_fault(log_, documents[i], fault);
      }
    }
  }
  return !sequences.empty();
}

bool holds_text(Format format) { return traits_of(format).documents != nullptr; }

DocumentReader::DocumentReader(const std::filesystem::path& path, ReadOptions options) {
  const auto open = [&, encoding = options.encoding] { return io::TextReader(path, encoding); };
  if (!options.format && !holds_text(format_of(path, options))) options.format = Format::text;
  stream_ = std::make_unique<DocumentStream>(path, open, std::move(options));
}

DocumentReader::DocumentReader(DocumentReader&& other) noexcept = default;
DocumentReader& DocumentReader::operator=(DocumentReader&& other) noexcept = default;
DocumentReader::~DocumentReader() = default;

bool DocumentReader::read(std::vector<Document>& documents) { return stream_->read(documents); }

}  // namespace suitei::crf
