// Label Studio's JSON has a record for each task: {"data": {...}, "annotations": [{"result"}]}.
// Its JSON-MIN has a record for each annotation: the task's data, its "id", an "annotation_id", and
// the regions of each tag under that tag's name, which is absent if there are none.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "crf/formats/annotations/json_values.h"

namespace suitei::crf {
namespace {

/// Whether a result's value labels a part of the text, unlike a choice or a comment.
bool is_region(const JsonValue& value) {
  const auto has_list = [&](const char* key) { return list_member(value, key) != nullptr; };
  return value.contains("start") && (has_list("labels") || has_list("taxonomy") ||
                                     has_list("hypertextlabels") || has_list("paragraphlabels"));
}

bool is_list_of_regions(const JsonValue& value) {
  return value.is_array() && std::ranges::any_of(value, is_region);
}

/// The paths of a taxonomy as labels: [["Place", "City"]] becomes ["Place/City"].
JsonValue taxonomy_labels(const JsonValue& paths, const ReadOptions& options) {
  JsonValue labels = JsonValue::array();
  for (const JsonValue& path : paths) {
    std::string label;
    for (const JsonValue& step : path)
      label += (label.empty() ? "" : "/") + label_of(step, options);
    labels.push_back(label);
  }
  return labels;
}

void append_region(const JsonValue& region, const std::string& target, const ReadOptions& options,
                   std::vector<StatedSpan>& spans) {
  const bool is_paragraphs = region.contains("paragraphlabels");
  if (is_paragraphs || region.contains("hypertextlabels") || region.contains("startOffset")) {
    throw InputError(
        fmt::format("the spans lie in {}, and have no offsets in a plain text",
                    is_paragraphs ? "paragraphs (a Paragraphs tag)" : "HTML (a HyperText tag)"),
        "annotate plain text, with a Text tag");
  }
  const std::size_t first = spans.size();
  if (list_member(region, "labels") != nullptr) {
    append_span(region, options, spans);
  } else {
    JsonValue span = region;
    span["labels"] = taxonomy_labels(region["taxonomy"], options);
    append_span(span, options, spans);
  }
  for (StatedSpan& span : std::span(spans).subspan(first)) span.target = target;
}

struct ChosenAnnotation {
  const JsonValue* annotation = nullptr;
  std::size_t among = 0;
};

/// Of the annotations that were not cancelled, the ground truth, or else the last.
ChosenAnnotation choose_annotation(const JsonValue& task) {
  const JsonValue* annotations = list_member(task, "annotations");
  if (annotations == nullptr) annotations = list_member(task, "completions");
  if (annotations == nullptr) return {};
  ChosenAnnotation chosen;
  for (const JsonValue& annotation : *annotations) {
    if (is_true(annotation, "was_cancelled") || is_true(annotation, "skipped")) continue;
    ++chosen.among;
    if (chosen.annotation == nullptr || !is_true(*chosen.annotation, "ground_truth")) {
      chosen.annotation = &annotation;
    }
  }
  return chosen;
}

struct Result {
  const JsonValue& region;
  /// The tag that gave the label, and the one that shows the text.
  std::string from_name;
  std::string to_name;
  std::string id;
};

std::vector<Result> results_of(const JsonValue& annotation) {
  std::vector<Result> regions;
  const JsonValue* results = list_member(annotation, "result");
  if (results == nullptr) return regions;
  for (const JsonValue& result : *results) {
    const auto text_of = [&](const char* key) {
      const std::string* text = string_member(result, key);
      return text == nullptr ? std::string() : *text;
    };
    const JsonValue* value = member(result, "value");
    if (value != nullptr && is_region(*value)) {
      regions.push_back({*value, text_of("from_name"), text_of("to_name"), text_of("id")});
    }
  }
  return regions;
}

Claim claim_label_studio(const Record& record) {
  const JsonValue& task = record.value;
  const JsonValue* data = member(task, "data");
  if (data == nullptr || !data->is_object()) return {};
  const ChosenAnnotation chosen = choose_annotation(task);
  const bool is_submitted = chosen.among > 0 && chosen.annotation->contains("result");
  // Any record may have an object called "data" beside its text.
  if (!is_submitted && find_text_key(task) != nullptr) return {};
  Claim claim{Claim::Evidence::marks};
  if (!is_submitted) return claim;
  for (Result& result : results_of(*chosen.annotation)) {
    if (claim.keys.empty() || claim.keys.back().name != result.from_name) {
      claim.keys.push_back({std::move(result.from_name)});
    }
  }
  return claim;
}

Annotation read_label_studio(const Record& record, std::span<const std::string> /*keys*/,
                             const ReadOptions& options) {
  const ChosenAnnotation chosen = choose_annotation(record.value);
  if (chosen.among == 0) {
    return {.skipped = "tasks left out because they were cancelled or not annotated"};
  }
  Annotation annotation{.fields = member(record.value, "data"), .has_rivals = chosen.among > 1};
  if (annotation.fields == nullptr || list_member(*chosen.annotation, "result") == nullptr) {
    throw InputError(R"(a task needs "data", and its annotation a list called "result")");
  }
  std::vector<Result> results = results_of(*chosen.annotation);
  const std::vector<std::string>& tags = options.label_key;
  const auto is_wanted = [&](const Result& result) {
    return tags.empty() || std::ranges::count(tags, result.from_name) > 0;
  };
  std::set<std::string_view> labelled;
  for (const Result& result : results) {
    if (is_wanted(result) && !result.id.empty() && result.region.contains("labels") &&
        !result.region["labels"].empty()) {
      labelled.insert(result.id);
    }
  }
  for (const Result& result : results) {
    // A taxonomy on a region that has a label only describes it further.
    const bool is_detail = !result.region.contains("labels") && labelled.contains(result.id);
    if (is_wanted(result) && !is_detail) {
      append_region(result.region, result.to_name, options, annotation.spans);
    }
  }
  return annotation;
}

Claim claim_json_min(const Record& record) {
  Claim claim;
  for (const auto& [key, value] : record.value.items()) {
    if (key != "tokens" && is_list_of_regions(value)) claim.keys.push_back({key});
  }
  if (!claim.keys.empty()) claim.evidence = Claim::Evidence::shape;
  if (record.value.contains("annotation_id")) claim.evidence = Claim::Evidence::marks;
  return claim;
}

Annotation read_json_min(const Record& record, std::span<const std::string> keys,
                         const ReadOptions& options) {
  const JsonValue& value = record.value;
  const bool is_export = value.contains("annotation_id");
  const JsonValue* annotation_id = member(value, "annotation_id");
  if (is_export && (annotation_id == nullptr || is_true(value, "was_cancelled"))) {
    return {.skipped = not_annotated};
  }
  Annotation annotation{.fields = &value};
  if (!is_export) annotation.skipped = not_annotated;
  for (const std::string& key : keys) {
    const JsonValue* regions = member(value, key);
    // In an export, anything else under a tag's name is imported data that no region replaced.
    if (regions == nullptr || (is_export && !is_list_of_regions(*regions))) continue;
    annotation.skipped = {};
    for (const JsonValue& region : *regions) {
      if (is_region(region)) {
        append_region(region, key, options, annotation.spans);
      } else {
        append_span(region, options, annotation.spans);
      }
    }
  }
  if (const JsonValue* id = member(value, "id")) {
    annotation.task = id->dump();
    // The annotations of a task come newest first, and their ids rise with time.
    const bool is_numbered = annotation_id != nullptr && annotation_id->is_number();
    annotation.version = is_numbered ? annotation_id->get<double>() : 0;
  }
  return annotation;
}

}  // namespace

const Tool label_studio{.name = "Label Studio's JSON",
                        .claim = claim_label_studio,
                        .read = read_label_studio,
                        .owns_every_key = true,
                        .may_link_text = true};
const Tool label_studio_min{.name = "Label Studio's JSON-MIN",
                            .claim = claim_json_min,
                            .read = read_json_min,
                            .may_link_text = true};

}  // namespace suitei::crf
