#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/document.h"

namespace suitei::crf {

/// Whether `next` follows `first` in `text` with nothing but white space between them.
[[nodiscard]] bool are_adjacent(std::string_view text, Extent first, Extent next);

/// Whether a label is O, or has a prefix as B-PER has.
[[nodiscard]] bool is_entity_tag(std::string_view label);

/// Some files give each word a span whose type is a tag, such as B-PER or I-PER. This tells such
/// files from those with a type such as B-cell or E-mail, and joins their spans into entities.
class TaggedSpans {
 public:
  void add_type(const std::string& type);

  /// Returns the spans as they are, unless the types so far are tags.
  [[nodiscard]] std::vector<Span> join(std::string_view text, std::vector<Span> spans) const;

 private:
  /// The prefix of a type, as one of B, I, E and S; or 0 if it has none.
  [[nodiscard]] char role_of(std::string_view type) const;

  std::set<std::string, std::less<>> types_;
  bool has_begin_or_inside_ = false;
  bool all_are_tags_ = true;
  /// Whether some type comes with both B- and I-.
  bool has_twins_ = false;
};

}  // namespace suitei::crf
