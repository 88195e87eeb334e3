// Records with a label for each token: those of Hugging Face's datasets, {"tokens", "ner_tags"},
// and what `crf tag --json` writes, which for raw text also has "entities" with their offsets.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/formats/annotations/json_values.h"
#include "crf/formats/annotations/tagged_spans.h"

namespace suitei::crf {
namespace {

Claim claim_hugging_face(const Record& record) {
  const JsonValue& value = record.value;
  const JsonValue* words = words_of(value);
  if (words == nullptr) return {};
  if (value.contains("ner_tags")) {
    return {Claim::Evidence::shape, {{"ner_tags", value["ner_tags"].empty()}}};
  }
  const bool has_text = find_text_key(value) != nullptr;
  std::vector<LabelKey> keys;
  const auto add_if_tags = [&](const char* key) {
    const JsonValue* tags = list_member(value, key);
    if (tags == nullptr || std::ranges::any_of(*tags, &JsonValue::is_structured)) return;
    // Beside a text, a list of another length labels the text as a whole.
    if (!has_text || tags->size() == words->size()) keys.push_back({key, tags->empty()});
  };
  for (const char* key : {"tags", "labels", "label", "ner"}) add_if_tags(key);
  // Parts of speech are the labels only if the record has no others.
  if (keys.empty() && !(has_text && !span_keys(value).empty())) add_if_tags("pos_tags");
  if (keys.empty()) return {};
  return {Claim::Evidence::shape, std::move(keys)};
}

Annotation read_token_labels(const Record& record, std::span<const std::string> keys,
                             const ReadOptions& options) {
  if (keys.size() > 1) throw InvalidArgument("tokens have one label each, so give one --label-key");
  const JsonValue* tags = member(record.value, keys.front());
  if (tags == nullptr) return {.skipped = not_annotated};
  const JsonValue* words = words_of(record.value);
  if (words == nullptr || !tags->is_array() || tags->size() != words->size()) {
    throw InputError(
        fmt::format("found {} tokens but {} labels under '{}'",
                    words == nullptr ? 0 : words->size(), tags->size(), printable(keys.front())),
        R"(give "tokens" a list of strings, and each of them a label)");
  }
  Document document = join_tokens(*words);
  for (const JsonValue& tag : *tags) {
    std::string label = label_of(tag, options);
    if (label == options.unknown_label) label.clear();
    document.labels.push_back(std::move(label));
  }
  const bool is_numeric = !tags->empty() && tags->front().is_number();
  return {.tokenized = std::move(document),
          .has_unnamed_tags = is_numeric && options.label_names.empty()};
}

Claim claim_suitei_json(const Record& record) {
  const JsonValue& value = record.value;
  const JsonValue* labels = list_member(value, "labels");
  const JsonValue* entities = list_member(value, "entities");
  if (labels == nullptr || entities == nullptr || !value.contains("log_probability")) return {};
  if (labels->empty()) return {Claim::Evidence::marks};
  const auto is_tag = [](const JsonValue& label) {
    return label.is_string() && is_entity_tag(label.get_ref<const std::string&>());
  };
  const bool marks_entities = !entities->empty() || std::ranges::all_of(*labels, is_tag);
  if (marks_entities && value.contains("text")) {
    return {Claim::Evidence::marks, {{"entities", entities->empty()}}};
  }
  return {Claim::Evidence::marks, {{"labels"}}};
}

Annotation read_suitei_json(const Record& record, std::span<const std::string> keys,
                            const ReadOptions& options) {
  if (!keys.empty() && keys.front() == "labels") return read_token_labels(record, keys, options);
  Annotation annotation = read_span_lists(record, keys, options);
  annotation.offsets.is_certain = true;
  return annotation;
}

}  // namespace

const Tool hugging_face{"a Hugging Face data set", claim_hugging_face, read_token_labels};
const Tool suitei_json{"suitei's JSON", claim_suitei_json, read_suitei_json};

}  // namespace suitei::crf
