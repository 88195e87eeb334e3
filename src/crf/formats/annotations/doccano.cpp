// doccano exports {"id", "text", "label": [[start, end, type]], "Comments"}, or for a project with
// relations or intents, its spans under "entities". Every other key of an imported record comes
// back unchanged, so spans under any of those are from before the annotators' work.

#include "crf/formats/annotations/json_values.h"

namespace suitei::crf {
namespace {

bool has_doccano_objects(const JsonValue* spans) {
  return spans != nullptr && !spans->empty() && spans->front().contains("start_offset");
}

bool has_triples(const JsonValue* spans) {
  return spans != nullptr && !spans->empty() && spans->front().is_array();
}

Claim claim_doccano(const Record& record) {
  using enum Claim::Evidence;
  const JsonValue& value = record.value;
  const JsonValue* entities = list_member(value, "entities");
  const JsonValue* label = list_member(value, "label");
  const bool has_comments = value.contains("Comments");
  if (entities != nullptr) {
    const bool has_relations = list_member(value, "relations") != nullptr &&
                               (entities->empty() || has_doccano_objects(entities));
    if (has_comments || has_relations) return {marks, {{"entities", entities->empty()}}};
    if (has_doccano_objects(entities)) return {shape, {{"entities"}}};
  }
  if (has_comments && label != nullptr && (label->empty() || has_triples(label))) {
    return {marks, {{"label", label->empty()}}};
  }
  if (has_triples(label)) {
    // An export with "label" never has "entities", and Label Studio keeps what it imported too.
    return {entities == nullptr && !value.contains("annotation_id") ? marks : shape, {{"label"}}};
  }
  // Before version 1.2.
  if (has_triples(list_member(value, "labels"))) return {shape, {{"labels"}}};
  if (has_doccano_objects(list_member(value, "annotations"))) return {shape, {{"annotations"}}};
  return {};
}

Annotation read_doccano(const Record& record, std::span<const std::string> keys,
                        const ReadOptions& options) {
  Annotation annotation = read_span_lists(record, keys, options);
  const JsonValue* spans = list_member(record.value, keys.front());
  if (record.value.contains("Comments") || has_doccano_objects(spans)) {
    annotation.offsets.usual = OffsetUnit::utf16;
  } else if (has_triples(spans)) {
    // The browser counts UTF-16, but scripts write this same shape in code points, to import it.
    annotation.offsets.usual.reset();
  }
  return annotation;
}

}  // namespace

const Tool doccano{"doccano's export", claim_doccano, read_doccano};

}  // namespace suitei::crf
