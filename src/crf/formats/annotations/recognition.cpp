#include "crf/formats/annotations/recognition.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"
#include "crf/formats/annotations/json_values.h"

namespace suitei::crf {
namespace {

/// Of two tools that claim one key, the earlier reads it.
const std::array known_tools{&label_studio, &ner_annotator, &label_studio_min,
                             &prodigy,      &doccano,       &suitei_json,
                             &hugging_face, &spacy,         &plain_spans};

std::ptrdiff_t rank_of(const Tool* tool) {
  return std::ranges::find(known_tools, tool) - known_tools.begin();
}

struct ToolClaim {
  const Tool* tool;
  Claim claim;
};

/// The claims on a record that have the best evidence.
std::vector<ToolClaim> strongest_claims(const Record& record) {
  std::vector<ToolClaim> claims;
  Claim::Evidence best = Claim::Evidence::shape;
  for (const Tool* tool : known_tools) {
    Claim claim = tool->claim(record);
    if (claim.evidence < best) continue;
    if (claim.evidence > best) claims.clear();
    best = claim.evidence;
    claims.push_back({tool, std::move(claim)});
  }
  return claims;
}

bool is_listed(std::span<const std::string> keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

/// 'a', 'b' and 'c'.
std::string quoted_keys(std::span<const std::string> keys) {
  constexpr std::size_t most = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(keys.size(), most); ++i) {
    const char* const separator = i + 1 == keys.size() ? " and " : ", ";
    text += fmt::format("{}'{}'", i == 0 ? "" : separator, printable(keys[i]));
  }
  return keys.size() > most ? text + " and more" : text;
}

InputError unread_key_error(std::string_view file, const std::string& key) {
  return {
      {file},
      fmt::format("the spans under '{}' are not read, since they may be predictions or old ones",
                  printable(key)),
      fmt::format("if they are the annotations, add --label-key {}", printable(key))};
}

}  // namespace

void Dialect::check(const Record& record) const {
  const std::vector<ToolClaim> claims = strongest_claims(record);
  const bool is_own = std::ranges::find(claims, tool, &ToolClaim::tool) != claims.end();
  for (const auto& [claimant, claim] : claims) {
    if (!is_own && claim.evidence == Claim::Evidence::marks) {
      throw InputError(fmt::format("the record belongs to {}, but the file was read as {}",
                                   claimant->name, tool->name),
                       "give each tool's records as a file of their own");
    }
    if (claimant == tool && tool->owns_every_key) continue;
    for (const LabelKey& key : claim.keys) {
      if (key.is_empty || is_listed(keys, key.name)) continue;
      throw InputError(fmt::format("the labels under '{}' would go unread, since the file is {}",
                                   printable(key.name), description()),
                       "name the keys to read with --label-key, which may be repeated");
    }
  }
}

std::string Dialect::description() const {
  if (keys.empty() || tool->owns_every_key) return std::string(tool->name);
  return fmt::format("{}, with the labels under {}", tool->name, quoted_keys(keys));
}

void Recognizer::add_candidate(const Tool* tool, const LabelKey& key, bool has_marks) {
  // More keys than this are surely unclear, and need not all be named.
  constexpr std::size_t most = 100;
  const auto same = std::ranges::find_if(candidates_, [&](const Candidate& candidate) {
    return candidate.tool == tool && candidate.key.name == key.name;
  });
  if (same != candidates_.end()) {
    same->key.is_empty = same->key.is_empty && key.is_empty;
    same->has_marks = same->has_marks || has_marks;
  } else if (candidates_.size() < most + chosen_keys_.size() * known_tools.size()) {
    candidates_.push_back({tool, key, has_marks});
  }
}

void Recognizer::add_chosen_keys(const Record& record) {
  for (const Tool* tool : known_tools) {
    for (const LabelKey& key : tool->claim(record).keys) {
      if (is_listed(chosen_keys_, key.name)) add_candidate(tool, {key.name, key.is_empty}, true);
    }
  }
  for (const std::string& key : chosen_keys_) {
    const JsonValue* value = member(record.value, key);
    if (value == nullptr) continue;
    const bool has_tags = words_of(record.value) != nullptr && value->is_array() &&
                          !value->empty() && value->front().is_primitive();
    add_candidate(has_tags ? &hugging_face : &plain_spans, {key, value->empty()}, true);
    // Prodigy's answers hold whichever key the spans are under.
    if (!has_tags && record.value.contains("_view_id") && !record.value.contains("Comments")) {
      add_candidate(&prodigy, {key, value->empty()}, true);
    }
  }
}

void Recognizer::add(const Record& record) {
  if (first_record_keys_.empty()) {
    for (const auto& item : record.value.items()) first_record_keys_.push_back(item.key());
  }
  if (!chosen_keys_.empty()) return add_chosen_keys(record);
  for (const auto& [tool, claim] : strongest_claims(record)) {
    const bool has_marks = claim.evidence == Claim::Evidence::marks;
    for (const LabelKey& key : claim.keys) add_candidate(tool, key, has_marks);
    if (!has_marks) continue;
    if (marked_ == nullptr) marked_ = tool;
    if (!claim.keys.empty() || tool->owns_every_key) continue;
    for (const LabelKey& key : span_keys(record.value)) {
      if (!key.is_empty) imported_key_ = key.name;
    }
  }
}

bool Recognizer::has_seen_labels() const {
  const auto is_seen = [&](const std::string& key) {
    return std::ranges::any_of(candidates_,
                               [&](const Candidate& one) { return one.key.name == key; });
  };
  return std::ranges::any_of(candidates_, [](const Candidate& one) { return !one.key.is_empty; }) &&
         std::ranges::all_of(chosen_keys_, is_seen);
}

Dialect Recognizer::without_labels(std::string_view file) const {
  if (!imported_key_.empty()) throw unread_key_error(file, imported_key_);
  if (marked_ != nullptr) return {marked_, {}};
  throw InputError(
      {file}, "no record is annotated; the first has the keys " + quoted_keys(first_record_keys_),
      R"(give each record "spans": [{"start": 0, "end": 5, "label": "PER"}, ...], or )"
      "name the key of the labels with --label-key");
}

Dialect Recognizer::dialect(std::string_view file) const {
  for (const std::string& key : chosen_keys_) {
    if (std::ranges::none_of(candidates_,
                             [&](const Candidate& one) { return one.key.name == key; })) {
      throw InputError({file},
                       fmt::format("no record has labels under '{}'; the first has the keys {}",
                                   printable(key), quoted_keys(first_record_keys_)));
    }
  }
  // An empty list is a sign of nothing, unless its tool left other marks.
  std::vector<Candidate> serious = candidates_;
  std::erase_if(serious, [](const Candidate& one) { return one.key.is_empty && !one.has_marks; });
  const bool are_all_empty = serious.empty();
  if (are_all_empty) serious = candidates_;
  if (serious.empty()) return without_labels(file);
  const Candidate& first = *std::ranges::min_element(
      serious, {}, [](const Candidate& one) { return rank_of(one.tool); });
  if (!chosen_keys_.empty()) return {first.tool, chosen_keys_};
  if (are_all_empty) return {first.tool, {first.key.name}};

  Dialect found{first.tool, {}};
  for (const Candidate& one : serious) {
    if (!is_listed(found.keys, one.key.name)) found.keys.push_back(one.key.name);
  }
  const auto is_first_tool = [&](const Candidate& one) { return one.tool == first.tool; };
  if (found.keys.size() > 1 &&
      !(first.tool->owns_every_key && std::ranges::all_of(serious, is_first_tool))) {
    throw InputError({file},
                     fmt::format("there are labels under {}, and it is unclear which are current",
                                 quoted_keys(found.keys)),
                     "choose with --label-key, which may be repeated; if exports of several tools "
                     "were joined, give each as a file of its own");
  }
  if (first.key.is_doubtful) throw unread_key_error(file, first.key.name);
  return found;
}

}  // namespace suitei::crf
