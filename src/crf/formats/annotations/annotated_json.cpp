// Reads annotated JSON. The first records decide the tool and the keys; each record is then read by
// that tool's rules, and its spans are found in its text.

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "crf/formats/annotations/json_sources.h"
#include "crf/formats/annotations/json_values.h"
#include "crf/formats/annotations/recognition.h"
#include "crf/formats/annotations/span_placer.h"
#include "crf/formats/annotations/text_keys.h"

namespace suitei::crf {
namespace {

/// Records are read in groups of this many. The first group goes on until it has labels.
constexpr std::size_t group_size = 200;
constexpr std::size_t batch_text_bytes = std::size_t{1} << 20U;

constexpr std::string_view several_annotations =
    "tasks with several annotations, of which the ground truth or the last was taken";

/// Whether `text` is only where Label Studio keeps the text that the spans lie in.
bool is_link_to_text(std::string_view text, std::span<const StatedSpan> spans) {
  const bool is_link = text.starts_with("/data/upload/") || text.starts_with("/data/local-files") ||
                       text.starts_with("/storage-data/") ||
                       (text.substr(0, 14).find("://") != std::string_view::npos &&
                        text.find_first_of(" \n") == std::string_view::npos);
  return is_link && !(states_text(spans) && spans_fit(text, spans));
}

/// Keeps the records that may share a task with a later one until the file ends.
class TaskMerger {
 public:
  /// Returns whether this is the first time that one version of a task replaces another.
  bool add(const std::string& task, std::optional<double> version, StatedDocument stated) {
    const auto [found, is_new] =
        positions_.try_emplace(task + '\n' + stated.document.text, held_.size());
    if (is_new) {
      held_.push_back({std::move(stated), version});
      return false;
    }
    Held& held = held_[found->second];
    if (!version) {
      held.stated.document.is_partial =
          held.stated.document.is_partial && stated.document.is_partial;
      std::ranges::move(stated.spans, std::back_inserter(held.stated.spans));
      return false;
    }
    if (version >= held.version) {
      held.stated = std::move(stated);
      held.version = version;
    }
    return !std::exchange(held.has_rivals, true);
  }

  [[nodiscard]] bool empty() const { return next_ == held_.size(); }
  [[nodiscard]] StatedDocument take() { return std::move(held_[next_++].stated); }

 private:
  struct Held {
    StatedDocument stated;
    std::optional<double> version;
    bool has_rivals = false;
  };
  std::vector<Held> held_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::size_t next_ = 0;
};

class AnnotatedJson final : public DocumentSource {
 public:
  explicit AnnotatedJson(const DocumentInput& input)
      : source_(input.open()), options_(input.options), log_(input.log) {}

  bool read(std::vector<Document>& documents) override {
    batch_bytes_ = 0;
    while (batch_bytes_ < batch_text_bytes && read_more()) {
    }
    if (batch_.empty() && !has_documents_ && !last_skipped_.empty() && !log_.has_faults()) {
      throw InputError({source_.file()},
                       fmt::format("no record is annotated: read as {}, it has only {}",
                                   dialect_->tool->name, last_skipped_));
    }
    if (batch_.empty()) return false;
    has_documents_ = true;
    placer_.place(std::exchange(batch_, {}), documents);
    return true;
  }

  [[nodiscard]] std::string description() const override {
    const std::vector<std::string>& keys = text_keys_.keys();
    const bool has_usual_text = keys.empty() || (keys.size() == 1 && keys.front() == "text");
    if (!dialect_ || (dialect_->tool == &plain_spans && has_usual_text)) return {};
    std::string labels = "read as " + dialect_->description();
    if (has_usual_text) return labels;
    return fmt::format("{}; the text is under '{}'", labels,
                       printable(fmt::format("{}", fmt::join(keys, "' and '"))));
  }

 private:
  /// Returns false once every document is in a batch.
  bool read_more() {
    if (source_.read(texts_)) {
      for (const JsonRecord& text : texts_) add_record(text);
    } else if (!group_.empty()) {
      read_group();
    } else if (!merger_.empty()) {
      add_to_batch(merger_.take());
    } else {
      return false;
    }
    return true;
  }

  void add_record(const JsonRecord& text) {
    const std::size_t first = group_.size();
    try {
      parse_records(text, source_.file(), count_, group_);
    } catch (const InputError& fault) {
      log_.add_fault(fault, count_);
    }
    for (Record& record : std::span(group_).subspan(first)) {
      restore_span_lists(record.value, options_.text_key);
      if (!dialect_) recognizer_.add(record);
    }
    group_bytes_ += text.text.size();
    const bool is_full = group_.size() >= group_size && (dialect_ || recognizer_.has_seen_labels());
    if (is_full || (group_bytes_ > limits::document_bytes && !group_.empty())) read_group();
  }

  void read_group() {
    if (!dialect_) dialect_ = recognizer_.dialect(source_.file());
    const Tool& tool = *dialect_->tool;
    std::vector<const Record*> records;
    std::vector<Annotation> annotations;
    for (const Record& record : group_) {
      attempt(record, [&] {
        if (options_.label_key.empty()) dialect_->check(record);
        annotations.push_back(tool.read(record, dialect_->keys, options_));
        records.push_back(&record);
      });
    }
    text_keys_.learn(annotations, /*is_data=*/&tool == &label_studio);
    for (std::size_t i = 0; i < records.size(); ++i) {
      attempt(*records[i], [&] { add_annotation(*records[i], annotations[i]); });
    }
    group_.clear();
    group_bytes_ = 0;
  }

  template <class Action>
  void attempt(const Record& record, Action action) {
    try {
      action();
    } catch (const InputError& fault) {
      log_.add_fault(fault, place_of(record));
    }
  }

  void add_annotation(const Record& record, Annotation& annotation) {
    if (!annotation.skipped.empty()) {
      last_skipped_ = annotation.skipped;
      return note(warning::skipped_records, annotation.skipped, record);
    }
    if (annotation.has_rivals) note(warning::several_annotations, several_annotations, record);
    if (annotation.has_unnamed_tags) {
      note(warning::numeric_tags,
           "records whose tags are numbers, which mark no entities until --label-names "
           "O,B-PER,... names them",
           record);
    }
    for (StatedDocument& stated : documents_of(annotation)) {
      stated.place = place_of(record);
      stated.document.file = source_.file();
      stated.document.line = record.line;
      if (!annotation.task) {
        add_to_batch(std::move(stated));
      } else if (merger_.add(*annotation.task, annotation.version, std::move(stated))) {
        note(warning::several_annotations, several_annotations, record);
      }
    }
  }

  /// One for each of the record's texts that the file annotates.
  [[nodiscard]] std::vector<StatedDocument> documents_of(Annotation& annotation) const {
    std::vector<StatedDocument> documents;
    if (annotation.tokenized) {
      documents.emplace_back().document = std::move(*annotation.tokenized);
      return documents;
    }
    const Tool& tool = *dialect_->tool;
    std::vector<std::string> keys = text_keys_.keys();
    if (keys.empty()) {
      keys.push_back(
          default_text_key(*annotation.fields, &tool == &label_studio, options_).value_or("text"));
    }
    for (const std::string& key : keys) {
      StatedDocument stated;
      std::ranges::copy_if(
          annotation.spans, std::back_inserter(stated.spans),
          [&](const StatedSpan& span) { return text_keys_.key_of(span.target) == key; });
      const std::string* text = string_member(*annotation.fields, key);
      if (text == nullptr && stated.spans.empty() && keys.size() > 1) continue;
      if (text == nullptr) {
        throw InputError(fmt::format("the record has no text under '{}'", printable(key)),
                         "name the key that holds the text with --text-key");
      }
      if (tool.may_link_text && is_link_to_text(*text, stated.spans)) {
        throw InputError(
            fmt::format("the export holds no text, only the link '{}'", printable(*text)),
            "put the text of each linked file in place of its link");
      }
      stated.document.text = *text;
      stated.document.is_partial = annotation.is_partial;
      stated.offsets = annotation.offsets;
      documents.push_back(std::move(stated));
    }
    return documents;
  }

  void add_to_batch(StatedDocument stated) {
    batch_bytes_ += stated.document.text.size() + 1;
    batch_.push_back(std::move(stated));
  }

  void note(WarningCode code, std::string_view what, const Record& record) {
    log_.add(code, what, source_.file(), record.line);
  }

  [[nodiscard]] RecordPlace place_of(const Record& record) const {
    return {source_.file(), record.line, record.number};
  }

  JsonRecords source_;
  const ReadOptions& options_;
  AnnotationLog& log_;
  std::vector<JsonRecord> texts_;
  std::uint64_t count_ = 0;

  std::vector<Record> group_;
  std::size_t group_bytes_ = 0;
  Recognizer recognizer_{options_.label_key};
  std::optional<Dialect> dialect_;
  TextKeys text_keys_{options_};
  TaskMerger merger_;

  std::vector<StatedDocument> batch_;
  std::size_t batch_bytes_ = 0;
  SpanPlacer placer_{options_.offset_unit, log_};
  bool has_documents_ = false;
  std::string_view last_skipped_;
};

}  // namespace

std::unique_ptr<DocumentSource> open_annotated_json(const DocumentInput& input) {
  return std::make_unique<AnnotatedJson>(input);
}

}  // namespace suitei::crf
