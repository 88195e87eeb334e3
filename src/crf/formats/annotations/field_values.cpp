#include "crf/formats/annotations/field_values.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "crf/features/word_forms.h"
#include "crf/text/unicode.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

constexpr std::size_t most_places = 100;

/// A text in the form of append_name_key().
struct TextKey {
  /// One of the text's characters, with its marks.
  struct Cluster {
    std::size_t key_begin;
    Extent bytes;
    /// Whether it goes on with the number or word of the one before.
    bool continues;
  };

  explicit TextKey(std::string_view text) {
    char previous = ' ';
    for (Extent bytes; bytes.end < text.size();) {
      bytes = {bytes.end, bytes.end + first_cluster_size(text.substr(bytes.end))};
      const std::string_view cluster = bytes.of(text);
      const bool is_letter = first_character(cluster).kind == CharacterKind::letter;
      const char shape = is_letter ? shape_of(cluster)[0] : ' ';
      const bool continues = is_letter && (shape == previous || (previous == 'A' && shape == 'a'));
      previous = shape;
      const std::size_t key_begin = key.size();
      append_name_key(cluster, key);
      if (key.size() > key_begin) clusters.push_back({key_begin, bytes, continues});
    }
    clusters.push_back({key.size(), {}, false});
  }

  /// The cluster at this byte of the key, if a value may start there; or else null.
  [[nodiscard]] const Cluster* boundary_at(std::size_t at) const {
    const auto found = std::ranges::lower_bound(clusters, at, {}, &Cluster::key_begin);
    return found->key_begin == at && !found->continues ? &*found : nullptr;
  }

  std::string key;
  std::vector<Cluster> clusters;
};

/// The field with the few bytes before the place, and with those after it. Digits count as alike.
std::array<std::string, 2> contexts_of(std::string_view text, const FieldValue& value,
                                       Extent place) {
  constexpr std::size_t reach = 3;
  const Extent before{place.begin - std::min(place.begin, reach), place.begin};
  std::array contexts{std::string(before.of(text)), std::string(text.substr(place.end, reach))};
  for (std::string& context : contexts) std::ranges::replace_if(context, is_digit, '0');
  return {value.type + "\n<" + contexts[0], value.type + "\n>" + contexts[1]};
}

using ContextCounts = std::map<std::string, std::size_t>;

Extent best_place(const Document& document, const FieldValue& value, const ContextCounts& counts) {
  const std::string_view text = document.text;
  return std::ranges::max(value.places, {}, [&](Extent place) {
    const bool is_free = std::ranges::none_of(*document.spans, [&](const Span& span) {
      return span.bytes.begin < place.end && place.begin < span.bytes.end;
    });
    std::size_t likeness = 1;
    for (const std::string& context : contexts_of(text, value, place)) {
      if (const auto found = counts.find(context); found != counts.end())
        likeness *= 1 + found->second;
    }
    const auto is_edge = [&](std::size_t at) { return at >= text.size() || is_space(text[at]); };
    const int free_ends = (is_edge(place.begin - 1) ? 1 : 0) + (is_edge(place.end) ? 1 : 0);
    return std::tuple(is_free, place.of(text) == value.text, likeness, free_ends);
  });
}

std::vector<Extent> places_of(const TextKey& text, std::string_view value) {
  std::vector<Extent> places;
  const std::string key = TextKey(value).key;
  for (std::size_t at = text.key.find(key);
       !key.empty() && at != std::string::npos && places.size() < most_places;
       at = text.key.find(key, at + 1)) {
    const TextKey::Cluster* const first = text.boundary_at(at);
    const TextKey::Cluster* const after = text.boundary_at(at + key.size());
    if (first != nullptr && after != nullptr)
      places.push_back({first->bytes.begin, (after - 1)->bytes.end});
  }
  return places;
}

/// The value, and if it is a decimal, the same with other zeros at its end. A data frame writes
/// 12.50 as 12.5, and 200 as 200.0 if its column has gaps.
std::vector<std::string> spellings_of(const std::string& value) {
  if (std::ranges::count(value, '.') != 1 || !is_digit(value.back()) ||
      value.find_first_not_of("-.0123456789") != std::string::npos) {
    return {value};
  }
  const std::string bare = value.substr(0, value.find_last_not_of('0') + 1);
  return {value, bare + "00", bare + "0", bare.substr(0, bare.find_last_not_of('.') + 1)};
}

}  // namespace

void find_values(FieldRecord& record) {
  if (record.values.empty()) return;
  const TextKey text(record.document.text);
  for (FieldValue& value : record.values) {
    for (const std::string& spelling : spellings_of(value.text)) {
      value.places = places_of(text, spelling);
      if (value.places.empty()) continue;
      value.text = spelling;
      break;
    }
  }
}

void choose_places(std::span<FieldRecord> records) {
  ContextCounts counts;
  for (const auto& [document, values] : records) {
    for (const FieldValue& value : values) {
      if (value.places.size() != 1) continue;
      for (const std::string& context : contexts_of(document.text, value, value.places[0]))
        ++counts[context];
    }
  }
  for (auto& [document, values] : records) {
    // Those with the least choice go first.
    std::ranges::stable_sort(values, {}, [](const FieldValue& value) {
      return std::pair(value.places.size(), -std::ssize(value.text));
    });
    document.spans.emplace();
    for (const FieldValue& value : values) {
      if (!value.places.empty())
        document.spans->push_back({best_place(document, value, counts), value.type});
    }
  }
}

}  // namespace suitei::crf
