#include "crf/formats/annotations/tagged_spans.h"

#include <algorithm>
#include <utility>

#include "crf/text/unicode.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

/// The first letter of a tag such as B-PER in BIO, BIOES or BILOU, or else 0.
char prefix_of(std::string_view label) {
  return label.size() > 2 && label[1] == '-' && contains("BIESLU", label[0]) ? label[0] : '\0';
}

}  // namespace

bool are_adjacent(std::string_view text, Extent first, Extent next) {
  return first.end <= next.begin && trim_spaces(text, {first.end, next.begin}).of(text).empty();
}

bool is_entity_tag(std::string_view label) { return label == "O" || prefix_of(label) != '\0'; }

void TaggedSpans::add_type(const std::string& type) {
  all_are_tags_ = all_are_tags_ && is_entity_tag(type);
  const char prefix = prefix_of(type);
  if (prefix != 'B' && prefix != 'I') return;
  has_begin_or_inside_ = true;
  if (!types_.insert(type).second) return;
  has_twins_ = has_twins_ || types_.contains((prefix == 'B' ? "I" : "B") + type.substr(1));
}

char TaggedSpans::role_of(std::string_view type) const {
  const char prefix = prefix_of(type);
  if (prefix == 'B' || prefix == 'I') return prefix;
  if (!all_are_tags_ || prefix == '\0') return '\0';
  return prefix == 'E' || prefix == 'L' ? 'E' : 'S';
}

std::vector<Span> TaggedSpans::join(std::string_view text, std::vector<Span> spans) const {
  if (!has_twins_ && !(all_are_tags_ && has_begin_or_inside_)) return spans;
  std::ranges::sort(spans);
  std::vector<Span> entities;
  bool is_open = false;
  for (Span& span : spans) {
    if (span.type == "O") continue;
    const char role = role_of(span.type);
    if (role != '\0') span.type.erase(0, 2);
    if (is_open && (role == 'I' || role == 'E') && entities.back().type == span.type &&
        are_adjacent(text, entities.back().bytes, span.bytes)) {
      entities.back().bytes.end = span.bytes.end;
    } else {
      entities.push_back(std::move(span));
    }
    is_open = role == 'B' || role == 'I';
  }
  return entities;
}

}  // namespace suitei::crf
