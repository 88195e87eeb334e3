#include "crf/formats/annotations/json_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "crf/features/word_forms.h"
#include "crf/formats/annotations/tagged_spans.h"
#include "crf/text/unicode.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

/// Characters come first, since suitei's own entities also have a begin and an end in tokens.
constexpr std::array<std::pair<const char*, const char*>, 4> offset_keys{
    {{"start_char", "end_char"},
     {"start_offset", "end_offset"},
     {"start", "end"},
     {"begin", "end"}}};
constexpr std::array type_keys{"label", "labels", "type", "entity", "entity_group", "tag"};

/// A data frame writes 11 as 11.0, and a spreadsheet as "11".
std::optional<std::size_t> offset_in(const JsonValue* value) {
  if (value == nullptr) return std::nullopt;
  std::string_view text =
      value->is_string() ? value->get_ref<const std::string&>() : std::string_view();
  const double number = value->is_number() ? value->get<double>() : take_number(text).value_or(-1);
  if (!text.empty() || !(number >= 0 && number < 1e15) || number != std::floor(number)) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(number);
}

/// The parts of a span, each null if it is missing.
struct SpanParts {
  const JsonValue* start = nullptr;
  const JsonValue* end = nullptr;
  const JsonValue* type = nullptr;
  const std::string* text = nullptr;

  [[nodiscard]] bool is_whole() const {
    return start != nullptr && end != nullptr && type != nullptr;
  }
};

SpanParts parts_of(const JsonValue& span) {
  if (span.is_array())
    return span.size() < 3 ? SpanParts{} : SpanParts{&span[0], &span[1], &span[2]};
  SpanParts parts{.text = string_member(span, "text")};
  for (const char* key : type_keys) {
    if (parts.type == nullptr) parts.type = member(span, key);
  }
  for (const auto& [start, end] : offset_keys) {
    parts.start = member(span, start);
    parts.end = member(span, end);
    if (parts.start != nullptr && parts.end != nullptr) return parts;
  }
  // {"name": "東京", "span": [0, 2], "type": "地名"}, as in Stockmark's Wikipedia corpus.
  if (const JsonValue* ends = list_member(span, "span"); ends != nullptr && ends->size() == 2) {
    return {&(*ends)[0], &(*ends)[1], parts.type,
            parts.text != nullptr ? parts.text : string_member(span, "name")};
  }
  return parts;
}

/// Stricter than may_hold_spans(), for a key whose name does not say what it holds.
bool is_list_of_spans(const JsonValue& value) {
  if (!value.is_array() || value.empty()) return false;
  const SpanParts parts = parts_of(value.front());
  return parts.is_whole() && offset_in(parts.start) && !parts.type->is_number();
}

/// Turns {"start": [3], "end": [8], "label": ["LOC"]} into a list of objects, or returns null.
JsonValue spans_from_columns(const JsonValue& columns) {
  const JsonValue* types = parts_of(columns).type;
  if (types == nullptr || columns.size() < 2) return nullptr;
  JsonValue spans = JsonValue::array();
  for (const auto& [key, column] : columns.items()) {
    if (!column.is_array() || column.size() != types->size()) return nullptr;
    for (std::size_t i = 0; i < column.size(); ++i) spans[i][key] = column[i];
  }
  return spans;
}

/// Returns null unless `text` is a list in JSON that nests no deeper than spans do.
JsonValue spans_from_string(const std::string& text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return nullptr;
  constexpr int deepest = 5;
  bool is_too_deep = false;
  const auto keep = [&](int depth, JsonValue::parse_event_t /*event*/, JsonValue& /*value*/) {
    is_too_deep = is_too_deep || depth > deepest;
    return !is_too_deep;
  };
  JsonValue list = JsonValue::parse(text, keep, /*allow_exceptions=*/false);
  if (is_too_deep || !list.is_array()) return nullptr;
  return list;
}

/// spaCy's span groups are an object of lists under "spans".
void add_nested_span_keys(const std::string& key, const JsonValue& object,
                          std::vector<LabelKey>& keys) {
  for (const auto& [name, value] : object.items()) {
    const bool is_group = key == "spans" && value.is_array();
    if (is_group || is_list_of_spans(value)) {
      keys.push_back({fmt::format("{}.{}", key, name), value.empty(), !is_group});
    }
  }
}

}  // namespace

const JsonValue* member(const JsonValue& object, std::string_view key) {
  if (const auto found = object.find(key); found != object.end()) {
    return found->is_null() ? nullptr : &*found;
  }
  if (!contains(key, '.')) return nullptr;
  const auto outer = object.find(take_until(key, '.'));
  return outer == object.end() ? nullptr : member(*outer, key);
}

const JsonValue* list_member(const JsonValue& object, std::string_view key) {
  const JsonValue* value = member(object, key);
  return value != nullptr && value->is_array() ? value : nullptr;
}

const std::string* string_member(const JsonValue& object, std::string_view key) {
  const JsonValue* value = member(object, key);
  return value == nullptr ? nullptr : value->get_ptr<const std::string*>();
}

bool is_true(const JsonValue& object, std::string_view key) {
  const JsonValue* value = member(object, key);
  return value != nullptr && *value == true;
}

const char* find_text_key(const JsonValue& object) {
  for (const char* key : usual_text_keys) {
    if (string_member(object, key) != nullptr) return key;
  }
  return nullptr;
}

std::string shown(const JsonValue& value) { return printable(value.dump(), 80); }

bool is_usual_span_key(std::string_view key) {
  constexpr std::array<std::string_view, 6> keys{"spans", "entities", "ents",
                                                 "label", "labels",   "annotations"};
  return std::ranges::find(keys, key) != keys.end();
}

bool may_hold_spans(const JsonValue& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().starts_with('[');
  if (value.is_object()) return std::ranges::any_of(value, &JsonValue::is_structured);
  const auto is_tag = [](const JsonValue& item) {
    return item.is_string() && is_entity_tag(item.get_ref<const std::string&>());
  };
  return value.is_array() && (std::ranges::any_of(value, &JsonValue::is_structured) ||
                              std::ranges::all_of(value, is_tag));
}

void restore_span_lists(JsonValue& record, std::string_view text_key) {
  for (const auto& [key, value] : record.items()) {
    JsonValue list;
    if (value.is_object()) list = spans_from_columns(value);
    if (value.is_string() && key != text_key && key != "text") {
      list = spans_from_string(value.get_ref<const std::string&>());
    }
    if (is_list_of_spans(list) || (list.is_array() && is_usual_span_key(key))) {
      value = std::move(list);
    }
  }
}

std::vector<LabelKey> span_keys(const JsonValue& record) {
  std::vector<LabelKey> keys;
  const bool has_words = words_of(record) != nullptr;
  for (const auto& [key, value] : record.items()) {
    // spaCy's tokens have a start and a tag.
    if (key == "tokens") continue;
    const std::size_t before = keys.size();
    if (value.is_object()) add_nested_span_keys(key, value, keys);
    if (keys.size() > before) continue;
    const bool is_tag_list =
        has_words && key.starts_with("label") && !value.empty() && value.front().is_string();
    if (is_usual_span_key(key) && may_hold_spans(value) && !is_tag_list) {
      keys.push_back({key, value.empty()});
    } else if (is_list_of_spans(value)) {
      keys.push_back({.name = key, .is_doubtful = true});
    }
  }
  return keys;
}

std::string label_of(const JsonValue& label, const ReadOptions& options) {
  const std::string_view name =
      label.is_string() ? trim_label(label.get_ref<const std::string&>()) : "";
  if (!name.empty()) return may_be_decomposed(name) ? composed(name) : std::string(name);
  if (!label.is_number_unsigned()) {
    throw InputError("a label must be a name, or a number from 0, not " + shown(label));
  }
  const std::vector<std::string>& names = options.label_names;
  if (names.empty()) return label.dump();
  if (label.get<std::size_t>() >= names.size()) {
    throw InputError(fmt::format("found the label {}, but --label-names has only {} names",
                                 label.dump(), names.size()),
                     "the names are counted from 0");
  }
  return names[label.get<std::size_t>()];
}

void append_span(const JsonValue& span, const ReadOptions& options,
                 std::vector<StatedSpan>& spans) {
  const SpanParts parts = parts_of(span);
  const std::optional<std::size_t> start = offset_in(parts.start);
  const std::optional<std::size_t> end = offset_in(parts.end);
  if (!start || !end || parts.type == nullptr) {
    throw InputError(
        "a span needs a start and an end, as whole numbers from 0, and a label: " + shown(span),
        R"(write each span as {"start": 0, "end": 5, "label": "PER"} or [0, 5, "PER"])");
  }
  const auto add = [&](const JsonValue& type) {
    spans.push_back(
        {*start, *end, label_of(type, options), parts.text != nullptr ? *parts.text : ""});
  };
  if (!parts.type->is_array()) return add(*parts.type);
  for (const JsonValue& type : *parts.type) add(type);
}

Annotation read_span_lists(const Record& record, std::span<const std::string> keys,
                           const ReadOptions& options) {
  Annotation annotation{.skipped = not_annotated, .fields = &record.value};
  for (const std::string& key : keys) {
    const JsonValue* list = member(record.value, key);
    if (list == nullptr) continue;
    if (!list->is_array()) {
      throw InputError(
          fmt::format("'{}' is not a list of spans: {}", printable(key), shown(*list)));
    }
    annotation.skipped = {};
    for (const JsonValue& span : *list) {
      // Prodigy's merged data sets keep each decision on its span.
      const std::string* answer = string_member(span, "answer");
      if (answer == nullptr || *answer != "reject") append_span(span, options, annotation.spans);
    }
  }
  return annotation;
}

const JsonValue* words_of(const JsonValue& record) {
  for (const char* key : {"tokens", "words"}) {
    const JsonValue* words = list_member(record, key);
    if (words != nullptr && std::ranges::all_of(*words, &JsonValue::is_string)) return words;
  }
  return nullptr;
}

Document join_tokens(const JsonValue& words) {
  Document document;
  for (const JsonValue& value : words) {
    const auto& word = value.get_ref<const std::string&>();
    if (needs_space_between(document.text, word)) document.text += ' ';
    document.tokens.push_back({document.text.size(), document.text.size() + word.size()});
    document.text += word;
  }
  return document;
}

}  // namespace suitei::crf
