#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/annotations/tool.h"

/// The pieces of JSON that several tools have in common.
namespace suitei::crf {

inline constexpr std::array<const char*, 4> usual_text_keys{"text", "data", "content", "sentence"};

/// The value of a key, in which a dot may lead into an object. Null if it is missing or null.
[[nodiscard]] const JsonValue* member(const JsonValue& object, std::string_view key);
/// The same, if it has that type.
[[nodiscard]] const JsonValue* list_member(const JsonValue& object, std::string_view key);
[[nodiscard]] const std::string* string_member(const JsonValue& object, std::string_view key);
[[nodiscard]] bool is_true(const JsonValue& object, std::string_view key);

/// The first of `usual_text_keys` that holds a string, or null.
[[nodiscard]] const char* find_text_key(const JsonValue& object);

/// A value cut short for a message.
[[nodiscard]] std::string shown(const JsonValue& value);

/// Whether it is a key that tools keep their spans under, such as "entities".
[[nodiscard]] bool is_usual_span_key(std::string_view key);
/// Whether the value of such a key is, or may be, labels for parts of the text; "positive" is not.
[[nodiscard]] bool may_hold_spans(const JsonValue& value);

/// Makes lists again of the spans that a table has turned into a string, or into a list for each
/// field. Leaves the value of `text_key` alone.
void restore_span_lists(JsonValue& record, std::string_view text_key);

/// Every key of the record that holds spans, or that would if it were not empty.
[[nodiscard]] std::vector<LabelKey> span_keys(const JsonValue& record);

/// A label given as a name or a number. Throws InputError.
[[nodiscard]] std::string label_of(const JsonValue& label, const ReadOptions& options);

/// Appends a span in any of the common shapes, once for each of its labels. Throws InputError.
void append_span(const JsonValue& span, const ReadOptions& options, std::vector<StatedSpan>& spans);

/// Reads the lists of spans under `keys`. A record that has none of them is not annotated.
[[nodiscard]] Annotation read_span_lists(const Record& record, std::span<const std::string> keys,
                                         const ReadOptions& options);

/// The record's list of words, if it comes in tokens; or else null.
[[nodiscard]] const JsonValue* words_of(const JsonValue& record);
/// The words as a text with its tokens.
[[nodiscard]] Document join_tokens(const JsonValue& words);

}  // namespace suitei::crf
