// JSON with text and character offsets, as doccano, Label Studio, Prodigy, spaCy and Hugging Face
// write it. Each record's shape is told from its keys.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "crf/features/word_forms.h"
#include "crf/formats/annotations/json_records.h"
#include "crf/formats/annotations/offsets.h"
#include "crf/formats/format.h"
#include "crf/text/unicode.h"
#include "io/text/json.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

// Not io::Json, which searches an object's keys one by one.
using Record = nlohmann::json;

/// A data frame writes 11 as 11.0, and a spreadsheet as "11".
std::optional<std::size_t> offset_in(const Record& value) {
  std::string_view text =
      value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
  const double number = value.is_number() ? value.get<double>() : take_number(text).value_or(-1);
  if (!text.empty() || !(number >= 0 && number < 1e15) || number != std::floor(number))
    return std::nullopt;
  return static_cast<std::size_t>(number);
}
using Keys = std::initializer_list<const char*>;

constexpr std::array text_keys{"text", "data", "content", "sentence"};
constexpr std::array span_keys{"spans", "entities", "ents", "label", "labels", "annotations"};
constexpr std::array start_keys{"start_char", "start_offset", "start", "begin"};
constexpr std::array type_keys{"label", "labels", "type", "entity", "entity_group", "tag"};
constexpr std::array tag_keys{"ner_tags", "tags", "labels", "label", "ner", "pos_tags"};
/// What a record says about its earlier annotation, and so what pre-annotating replaces.
constexpr std::array stale_keys{"tokens", "answer", "relations", "_task_hash", "_view_id"};

/// The value of the first of `keys` for which `accepts` holds, or null.
template <class Accepts>
const Record* find_value(const Record& object, const auto& keys, Accepts accepts) {
  for (const char* key : keys) {
    const auto found = object.find(key);
    if (found != object.end() && std::invoke(accepts, *found)) return &*found;
  }
  return nullptr;
}

const Record* find_string(const Record& object, Keys keys) {
  return find_value(object, keys, &Record::is_string);
}

const Record* find_array(const Record& object, Keys keys) {
  return find_value(object, keys, &Record::is_array);
}

bool holds(const Record& object, const char* key, const Record& value) {
  return find_value(object, Keys{key}, [&](const Record& found) { return found == value; }) !=
         nullptr;
}

bool is_list_of_words(const Record& value) {
  return value.is_array() && std::ranges::all_of(value, &Record::is_string);
}

bool is_list_of_spans(const Record& value) {
  return value.is_array() && !value.empty() && value.front().is_structured();
}

/// Stricter than is_list_of_spans(), for a key that does not say what it holds.
bool looks_like_spans(const Record& value) {
  if (!is_list_of_spans(value)) return false;
  const Record& span = value.front();
  if (span.is_array()) return span.size() >= 3 && span[0].is_number() && span[2].is_string();
  const auto has = [&](const char* key) { return span.contains(key); };
  return (std::ranges::any_of(start_keys, has) || has("span")) &&
         std::ranges::any_of(type_keys, has);
}

class SpanRecords final : public DocumentSource {
 public:
  explicit SpanRecords(const DocumentInput& input)
      : records_(input.open()), options_(input.options), log_(input.log) {}

  bool read(std::vector<Document>& documents) override {
    if (!records_.read(batch_)) {
      if (options_.labelled && line_ > 0 && !has_annotations_) {
        const std::string unread =
            fmt::format("; the spans under '{}' are not read", printable(unread_key_));
        throw InputError({records_.file()},
                         "no record is annotated" + (unread_key_.empty() ? "" : unread),
                         R"(give each "spans": [{"start": 0, "end": 5, "label": "PER"}, ...])");
      }
      return false;
    }
    for (const JsonRecord& record : batch_) {
      line_ = record.line;
      position_ = documents.size();
      Document document{.text = {}, .file = records_.file(), .line = line_};
      if (fill(parse(record.text), document)) documents.push_back(std::move(document));
    }
    placer_.settle(documents);
    return true;
  }

 private:
  [[noreturn]] void refuse(std::string_view message, const Record& value,
                           std::string_view hint = {}) const {
    throw InputError({records_.file(), line_, value.dump()}, message, hint);
  }

  void note(WarningCode code, std::string_view what) {
    log_.add(code, what, records_.file(), line_);
  }

  [[nodiscard]] Record parse(std::string_view text) const {
    try {
      return Record::parse(text);
    } catch (const Record::parse_error& error) {
      const std::string_view before = text.substr(0, error.byte - 1);
      const std::string_view why = error.what();
      throw InputError(
          {records_.file(), line_ + std::ranges::count(before, '\n')},
          fmt::format("this is not JSON{}", printable(why.substr(why.find(": ")), 200)));
    } catch (const Record::out_of_range&) {
      throw InputError({records_.file(), line_}, "a number in this record is too large");
    }
  }

  /// Returns false for a record that is no training data.
  bool fill(const Record& record, Document& document) {
    if (record.is_array()) return fill_from_pair(record, document);
    if (const Record* data = find_value(record, Keys{"data"}, &Record::is_object)) {
      return fill_from_task(record, *data, document);
    }
    const Record* text = find_value(record, text_keys, &Record::is_string);
    const Record* words = find_value(record, Keys{"tokens", "words"}, is_list_of_words);
    const Record* tags = find_value(record, tag_keys, [](const Record& value) {
      return value.is_array() && !is_list_of_spans(value);
    });
    if (words != nullptr &&
        (text == nullptr || (tags != nullptr && !record.contains("entities")))) {
      fill_from_tokens(*words, tags, document);
    } else if (text == nullptr) {
      refuse(R"(the record has neither "text" nor "tokens")", record);
    } else if (options_.labelled && record.contains("answer") && record["answer"] != "accept") {
      note(warning::skipped_records, "records left out because they were rejected or ignored");
      return false;
    } else {
      document.text = *text;
      annotate_from(record, document);
    }
    document.other_keys = other_keys(record, text);
    return true;
  }

  /// spaCy's [text, {"entities": [...]}].
  bool fill_from_pair(const Record& record, Document& document) {
    if (record.size() != 2 || !record[0].is_string() || !record[1].is_structured()) {
      refuse(R"(expected a record such as ["text", {"entities": [[0, 4, "TYPE"]]}])", record);
    }
    document.text = record[0];
    annotate_from(record[1].is_object() ? record[1] : Record{{"entities", record[1]}}, document,
                  OffsetUnit::code_points);
    return true;
  }

  /// Label Studio. Of several annotations it takes the ground truth, or else the last.
  bool fill_from_task(const Record& task, const Record& data, Document& document) {
    const Record* text = find_string(data, {"text"});
    if (text == nullptr && std::ranges::count_if(data, &Record::is_string) == 1) {
      text = &*std::ranges::find_if(data, &Record::is_string);
    }
    if (text == nullptr) refuse(R"(the task's data has no "text")", data);
    document.text = *text;
    document.other_keys = other_keys(data, text);
    document.task_keys = other_keys(task, &data, {"completions", "drafts", "predictions"});
    if (!options_.labelled) return true;

    const Record* chosen = nullptr;
    std::size_t count = 0;
    if (const Record* annotations = find_array(task, {"annotations", "completions"})) {
      for (const Record& annotation : *annotations) {
        if (holds(annotation, "was_cancelled", true)) continue;
        ++count;
        if (chosen == nullptr || !holds(*chosen, "ground_truth", true)) chosen = &annotation;
      }
    }
    if (count != 1) {
      count == 0
          ? note(warning::skipped_records,
                 "tasks left out because they were cancelled or not annotated")
          : note(warning::several_annotations,
                 "tasks with several annotations, of which the ground truth or the last was taken");
    }
    if (chosen == nullptr) return false;
    Record spans = Record::array();
    if (const Record* results = find_array(*chosen, {"result"})) {
      for (const Record& result : *results) {
        if (result.contains("value") && result["value"].contains("labels")) {
          spans.push_back(result["value"]);
        }
      }
    }
    annotate_from({{"spans", std::move(spans)}}, document);
    return true;
  }

  /// Hugging Face.
  void fill_from_tokens(const Record& words, const Record* tags, Document& document) {
    for (const Record& value : words) {
      const auto& word = value.get_ref<const std::string&>();
      if (needs_space_between(document.text, word)) document.text += ' ';
      document.tokens.push_back({document.text.size(), document.text.size() + word.size()});
      document.text += word;
    }
    if (!options_.labelled) return;
    if (tags == nullptr || tags->size() != words.size()) {
      refuse(fmt::format(R"(found {} tokens but {} "ner_tags")", words.size(),
                         tags == nullptr ? 0 : tags->size()),
             words);
    }
    for (const Record& tag : *tags) document.labels.push_back(label_of(tag));
    if (!tags->empty() && tags->front().is_number() && options_.label_names.empty()) {
      note(warning::numeric_tags,
           "records whose tags are numbers, which mark no entities until --label-names "
           "O,B-PER,... names them");
    }
    has_annotations_ = true;
  }

  [[nodiscard]] std::string label_of(const Record& tag) const {
    const std::string_view name =
        tag.is_string() ? trim_label(tag.get_ref<const std::string&>()) : "";
    if (!name.empty()) return composed(name);
    if (!tag.is_number_unsigned()) refuse("a label must be a name, or a number from 0", tag);
    const std::vector<std::string>& names = options_.label_names;
    if (names.empty()) return tag.dump();
    if (tag.get<std::size_t>() >= names.size()) {
      refuse(fmt::format("--label-names has only {} names, counted from 0", names.size()), tag);
    }
    return names[tag.get<std::size_t>()];
  }

  void annotate_from(const Record& record, Document& document,
                     std::optional<OffsetUnit> unit = {}) {
    if (!options_.labelled) return;
    const Record* spans = find_value(record, span_keys, is_list_of_spans);
    const bool has_empty_list =
        spans == nullptr && find_value(record, span_keys, [](const Record& value) {
                              return value.is_array() && value.empty();
                            }) != nullptr;
    if (spans == nullptr) spans = spans_under_other_key(record, /*may_read=*/!has_empty_list);
    has_annotations_ |= spans != nullptr || has_empty_list || record.contains("answer");
    document.spans.emplace();
    if (spans == nullptr) return;
    std::vector<StatedSpan> stated;
    for (const Record& span : *spans) {
      if (!holds(span, "answer", "reject")) stated.push_back(stated_span(span));
    }
    const bool is_doccano =
        spans->front().contains("start_offset") ||
        (spans->front().is_array() && !record.contains("entities") && !record.contains("spans"));
    placer_.place(document, position_, std::move(stated),
                  unit.value_or(is_doccano ? OffsetUnit::utf16 : OffsetUnit::code_points),
                  {records_.file(), line_});
  }

  /// Label Studio's JSON-MIN names the key after the project's tag. Spans under any other key may
  /// be predictions or another layer, so they only bring a warning.
  const Record* spans_under_other_key(const Record& record, bool may_read) {
    const Record* spans = nullptr;
    for (auto item = record.begin(); item != record.end(); ++item) {
      // spaCy's tokens have a start and a tag.
      if (item.key() == "tokens") continue;
      const bool is_list = looks_like_spans(*item);
      if (is_list && may_read && spans == nullptr && item->front().contains("labels")) {
        spans = &*item;
      } else if (is_list || (item->is_object() && std::ranges::any_of(*item, looks_like_spans))) {
        unread_key_ = item.key();
        log_.add(warning::unread_spans,
                 R"(keys whose spans were not read, as they would be in a list called "spans")",
                 records_.file(), line_, unread_key_);
      }
    }
    return spans;
  }

  [[nodiscard]] StatedSpan stated_span(const Record& span) const {
    const auto is_offset = [](const Record& value) { return offset_in(value).has_value(); };
    const Record* start = find_value(span, start_keys, is_offset);
    const Record* end = find_value(span, Keys{"end_char", "end_offset", "end"}, is_offset);
    const Record* type =
        find_value(span, type_keys, [](const Record& value) { return !value.empty(); });
    const Record* ends = span.is_array() ? &span : find_array(span, {"span"});
    if (ends != nullptr && ends->size() >= 2 && is_offset((*ends)[0]) && is_offset((*ends)[1])) {
      start = &(*ends)[0];
      end = &(*ends)[1];
    }
    if (span.is_array() && span.size() >= 3) type = &span[2];
    if (start == nullptr || end == nullptr || type == nullptr) {
      refuse("a span needs a start and an end, as whole numbers from 0, and a label", span,
             R"(write {"start": 0, "end": 5, "label": "PER"} or [0, 5, "PER"])");
    }
    StatedSpan stated{*offset_in(*start), *offset_in(*end),
                      label_of(type->is_array() && !type->empty() ? type->front() : *type)};
    if (const Record* text = find_string(span, {"text", "name"}))
      stated.text = text->get<std::string>();
    return stated;
  }

  [[nodiscard]] std::string other_keys(const Record& record, const Record* text,
                                       Keys also_stale = {}) const {
    if (options_.labelled) return {};
    Record others = Record::object();
    for (const auto& [key, value] : record.items()) {
      const auto is_among = [&name = key](const auto& keys) {
        return std::ranges::count(keys, name) > 0;
      };
      if (&value != text && key != "text" && !is_among(span_keys) && !is_among(stale_keys) &&
          !is_among(also_stale))
        others[key] = value;
    }
    return others.empty() ? "" : others.dump();
  }

  JsonRecords records_;
  const ReadOptions& options_;
  AnnotationLog& log_;
  SpanPlacer placer_{log_};
  std::vector<JsonRecord> batch_;
  std::uint64_t line_ = 0;
  std::size_t position_ = 0;
  bool has_annotations_ = false;
  std::string unread_key_;
};

std::unique_ptr<DocumentSource> open_span_records(const DocumentInput& input) {
  return std::make_unique<SpanRecords>(input);
}

}  // namespace

extern const FormatTraits span_format{
    .name = "spans", .ending = ".json .jsonl .ndjson", .documents = open_span_records};

}  // namespace suitei::crf
