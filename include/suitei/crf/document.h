#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace suitei::crf {

/// A part of a text, from `begin` up to but not including `end`. It counts bytes of UTF-8 unless
/// its owner says code points.
struct Extent {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::string_view of(std::string_view text) const {
    return text.substr(begin, end - begin);
  }
  auto operator<=>(const Extent&) const = default;
};

/// An annotated entity.
struct Span {
  Extent bytes;
  std::string type;

  auto operator<=>(const Span&) const = default;
};

/// Raw text, and what people have marked in it.
struct Document {
  std::string text;
  /// None if nobody has annotated it; empty if it has no entity. They may overlap.
  std::optional<std::vector<Span>> spans = {};

  /// For text that came already split: its tokens, and a label for each or for none. An empty
  /// label is unknown.
  std::vector<Extent> tokens = {};
  std::vector<std::string> labels = {};

  /// Where it starts, for messages.
  std::string file = {};
  std::uint64_t line = 0;
  /// Whether a line break in the text is one in the file too.
  bool fills_file = false;
  /// The other keys of its JSON record, such as an id, as a JSON object; or empty.
  std::string other_keys = {};
  /// Likewise those that a Label Studio task has beside its "data", which is then the record.
  std::string task_keys = {};
  /// Whether the text outside its spans is unknown, and not known to hold no entity.
  bool is_partial = false;
  /// Types that may stand anywhere outside its spans, though no others do.
  std::vector<std::string> unknown_types = {};
};

}  // namespace suitei::crf
