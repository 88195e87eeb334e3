#include "crf/formats/annotations/text_keys.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "crf/formats/annotations/json_values.h"
#include "crf/formats/annotations/offsets.h"

namespace suitei::crf {

std::optional<std::string> default_text_key(const JsonValue& fields, bool is_data,
                                            const ReadOptions& options) {
  if (!options.text_key.empty()) return options.text_key;
  if (const char* key = find_text_key(fields)) return key;
  if (!is_data || !fields.is_object() ||
      std::ranges::count_if(fields, &JsonValue::is_string) != 1) {
    return std::nullopt;
  }
  return std::ranges::find_if(fields, &JsonValue::is_string).key();
}

InputError no_text_error() {
  return InputError(R"(the record has neither "text" nor "tokens")",
                    "name the key that holds the text with --text-key");
}

std::optional<std::string> TextKeys::choose(std::span<const Annotation> annotations,
                                            const std::string& target, bool is_data) const {
  if (!options_.text_key.empty()) return options_.text_key;
  std::optional<std::string> expected;
  std::map<std::string, std::size_t> votes;
  for (const Annotation& annotation : annotations) {
    std::vector<StatedSpan> spans;
    std::ranges::copy_if(annotation.spans, std::back_inserter(spans),
                         [&](const StatedSpan& span) { return span.target == target; });
    if (spans.empty() || !annotation.fields->is_object()) continue;
    const JsonValue& fields = *annotation.fields;
    if (!expected) {
      const bool names_a_key = is_data && string_member(fields, target) != nullptr;
      expected = names_a_key ? target : default_text_key(fields, is_data, options_);
    }
    if (!states_text(spans)) continue;
    for (const auto& [key, value] : fields.items()) {
      if (value.is_string() && spans_fit(value.get_ref<const std::string&>(), spans)) ++votes[key];
    }
  }
  const auto most = std::ranges::max_element(votes, {}, [](const auto& one) { return one.second; });
  if (most == votes.end() || (expected && votes[*expected] == most->second)) return expected;
  const auto is_as_good = [&](const auto& one) { return one.second == most->second; };
  if (std::ranges::count_if(votes, is_as_good) > 1) return std::nullopt;
  return most->first;
}

void TextKeys::learn(std::span<const Annotation> annotations, bool is_data) {
  for (std::size_t i = 0; i < annotations.size(); ++i) {
    for (const StatedSpan& span : annotations[i].spans) {
      if (by_target_.contains(span.target)) continue;
      std::optional<std::string> key = choose(annotations.subspan(i), span.target, is_data);
      if (key && std::ranges::count(keys_, *key) == 0) keys_.push_back(*key);
      by_target_.emplace(span.target, std::move(key));
    }
  }
}

const std::string& TextKeys::key_of(const std::string& target) const {
  const std::optional<std::string>& key = by_target_.at(target);
  if (key) return *key;
  throw InputError("it is unclear which key holds the text of the spans",
                   "name the key that holds the text with --text-key");
}

}  // namespace suitei::crf
