// The format "spans": JSON records with text. This file parses them, and reads those that are to be
// tagged; annotated_json.cpp reads their labels.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "crf/formats/annotations/json_sources.h"
#include "crf/formats/annotations/json_values.h"
#include "crf/formats/annotations/text_keys.h"
#include "crf/formats/format.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

/// Python writes NaN for a data frame's missing value, and Infinity too. Both become null.
std::string without_non_finite(std::string_view text) {
  std::string json;
  bool in_string = false;
  while (!text.empty()) {
    if (!in_string && (take(text, "NaN") || take(text, "Infinity") || take(text, "-Infinity"))) {
      json += "null";
      continue;
    }
    const std::string_view next = text.substr(0, in_string && text.front() == '\\' ? 2 : 1);
    if (next == "\"") in_string = !in_string;
    json += next;
    text.remove_prefix(next.size());
  }
  return json;
}

JsonValue parse_json(const JsonRecord& record, std::string_view file) {
  try {
    return JsonValue::parse(record.text);
  } catch (const JsonValue::parse_error& error) {
    const std::string finite = without_non_finite(record.text);
    if (finite != record.text) return parse_json({finite, record.line}, file);
    const std::string_view before = std::string_view(record.text).substr(0, error.byte - 1);
    const std::string_view why = error.what();
    throw InputError({file, record.line + std::ranges::count(before, '\n')},
                     fmt::format("this is not JSON{}", printable(why.substr(why.find(": ")), 200)));
  } catch (const JsonValue::out_of_range&) {
    throw InputError({file, record.line}, "a number in this record is too large");
  }
}

/// [text, {"entities": [...]}] or [text, [...]] as {"text": text, "entities": [...]}.
JsonValue object_from_pair(JsonValue pair, const Location& where) {
  if (!pair.is_array() || pair.size() != 2 || !pair[0].is_string() || !pair[1].is_structured()) {
    throw InputError(where,
                     R"(expected a record such as ["text", {"entities": [[0, 4, "TYPE"]]}], )"
                     "not " +
                         shown(pair));
  }
  JsonValue object = JsonValue::object();
  if (pair[1].is_object()) {
    object = std::move(pair[1]);
  } else {
    object["entities"] = std::move(pair[1]);
  }
  object["text"] = std::move(pair[0]);
  return object;
}

/// Whether a key belongs to the record's earlier annotation, which pre-annotating replaces.
bool is_earlier_annotation(const std::string& key, const JsonValue& value) {
  constexpr std::array keys{"spans",  "tokens",        "relations",   "_task_hash", "_view_id",
                            "drafts", "annotation_id", "completions", "predictions"};
  if (key == "answer") return value == "accept" || value == "reject" || value == "ignore";
  return std::ranges::count(keys, key) > 0 || (is_usual_span_key(key) && may_hold_spans(value));
}

/// The members of `object` to carry over to the output, as JSON; or empty.
std::string other_keys(const JsonValue& object, std::string_view text_key) {
  JsonValue others = JsonValue::object();
  for (const auto& [key, value] : object.items()) {
    if (key != text_key && key != "text" && !is_earlier_annotation(key, value)) others[key] = value;
  }
  return others.empty() ? "" : others.dump();
}

/// Throws InputError, without a place.
Document document_to_tag(const Record& record, const ReadOptions& options) {
  const JsonValue& value = record.value;
  const bool is_task = label_studio.claim(record).evidence != Claim::Evidence::none;
  const JsonValue& fields = is_task ? value["data"] : value;
  const std::optional<std::string> key = default_text_key(fields, is_task, options);
  const std::string* text = key ? string_member(fields, *key) : nullptr;
  const JsonValue* words = options.text_key.empty() ? words_of(value) : nullptr;
  // A record whose labels belong to its tokens is tagged in those, even if it has a text too.
  const bool is_tokenized =
      words != nullptr && (text == nullptr || (!hugging_face.claim(record).keys.empty() &&
                                               !value.contains("entities")));
  if (!is_tokenized && text == nullptr) throw no_text_error();
  Document document = is_tokenized ? join_tokens(*words) : Document{*text};
  document.other_keys = other_keys(fields, key.value_or("text"));
  if (is_task) document.task_keys = other_keys(value, "data");
  return document;
}

/// Each record stands alone, so that a pipe gets its answer at once.
class RecordsToTag final : public DocumentSource {
 public:
  explicit RecordsToTag(const DocumentInput& input)
      : source_(input.open()), options_(input.options) {}

  bool read(std::vector<Document>& documents) override {
    if (!source_.read(batch_)) return false;
    std::vector<Record> records;
    for (const JsonRecord& text : batch_) {
      records.clear();
      parse_records(text, source_.file(), count_, records);
      for (const Record& record : records) {
        const bool is_null = record.form != Record::Form::object && record.value.empty();
        if (!is_null) documents.push_back(document_of(record));
      }
    }
    return true;
  }

 private:
  [[nodiscard]] Document document_of(const Record& record) const try {
    Document document = document_to_tag(record, options_);
    document.file = source_.file();
    document.line = record.line;
    return document;
  } catch (const InputError& fault) {
    throw InputError({source_.file(), record.line}, fault.what());
  }

  JsonRecords source_;
  const ReadOptions& options_;
  std::vector<JsonRecord> batch_;
  std::uint64_t count_ = 0;
};

std::unique_ptr<DocumentSource> open_span_records(const DocumentInput& input) {
  if (input.options.labelled) return open_annotated_json(input);
  return std::make_unique<RecordsToTag>(input);
}

}  // namespace

void parse_records(const JsonRecord& text, std::string_view file, std::uint64_t& count,
                   std::vector<Record>& records) {
  const Location where{file, text.line};
  ++count;
  JsonValue value = parse_json(text, file);
  if (value.is_array()) {
    records.push_back(
        {object_from_pair(std::move(value), where), Record::Form::pair, text.line, count});
  } else if (list_member(value, "classes") == nullptr || value.contains("text") ||
             list_member(value, "annotations") == nullptr) {
    records.push_back({std::move(value), Record::Form::object, text.line, count});
  } else {
    --count;
    for (JsonValue& pair : value["annotations"]) {
      JsonValue object = JsonValue::object();
      // A malformed pair becomes a faulty record, so that those after it are still read.
      try {
        if (!pair.is_null()) object = object_from_pair(pair, where);
      } catch (const InputError&) {
        object["entities"] = pair.dump();
      }
      records.push_back(
          {std::move(object), Record::Form::pair_of_ner_annotator, text.line, ++count});
    }
  }
}

extern const FormatTraits span_format{
    .name = "spans", .ending = ".json .jsonl .ndjson", .documents = open_span_records};

}  // namespace suitei::crf
