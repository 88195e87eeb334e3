// Prodigy's db-out writes a record for each decision: {"text", "spans", "answer", "_view_id"}. In
// the manual views an accepted record is complete. In the yes-or-no views it says only that its own
// span is right. As in Prodigy's training, the decisions about one text are merged.

#include <algorithm>

#include "crf/formats/annotations/json_values.h"

namespace suitei::crf {
namespace {

bool is_one_of(const std::string* value, std::initializer_list<std::string_view> names) {
  return value != nullptr && std::ranges::find(names, *value) != names.end();
}

Claim claim_prodigy(const Record& record) {
  const JsonValue& value = record.value;
  if (!is_one_of(string_member(value, "answer"), {"accept", "reject", "ignore"})) return {};
  if (const JsonValue* spans = list_member(value, "spans")) {
    return {Claim::Evidence::marks, {{"spans", spans->empty()}}};
  }
  // Prodigy leaves out "spans" if there are none, but a script may have renamed them.
  std::vector<LabelKey> keys = span_keys(value);
  std::erase_if(keys, [](const LabelKey& key) { return key.is_empty; });
  return {Claim::Evidence::marks, std::move(keys)};
}

Annotation read_prodigy(const Record& record, std::span<const std::string> keys,
                        const ReadOptions& options) {
  const std::string* answer = string_member(record.value, "answer");
  const std::string* view = string_member(record.value, "_view_id");
  if (is_one_of(answer, {"reject", "ignore"})) {
    return {.skipped = "records left out because they were rejected or ignored"};
  }
  if (is_one_of(view, {"classification", "choice", "text", "html", "text_input"})) {
    return {.skipped = "records left out because their answer is not about spans"};
  }
  Annotation annotation = read_span_lists(record, keys, options);
  if (is_one_of(answer, {"accept"})) annotation.skipped = {};
  annotation.offsets.is_certain = true;
  const bool is_yes_or_no = is_one_of(view, {"ner", "spans", "pos"});
  // To accept a text that is shown with no span is to say that it has none.
  annotation.is_partial = is_yes_or_no && !annotation.spans.empty();
  if (is_yes_or_no || record.value.contains("_input_hash")) annotation.task = "";
  return annotation;
}

}  // namespace

const Tool prodigy{"Prodigy's export", claim_prodigy, read_prodigy};

}  // namespace suitei::crf
