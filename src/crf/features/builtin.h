#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "crf/features/attribute_list.h"
#include "crf/features/rules.h"

namespace suitei::crf {

/// How many tokens to either side the built-in features read.
inline constexpr int builtin_reach = 3;

struct BuiltinVariant;

/// One version of the built-in features.
struct BuiltinSet {
  /// What a model file calls it, in place of a template's text.
  std::string_view name;
  /// Whether it takes word lists, learns word classes, hides the ends of entities, chooses its
  /// prior by the data, and has rules of its own for single characters.
  bool adapts_to_data;
  void (*add_rules)(TemplateRules& rules, const BuiltinVariant& variant);
};

/// The newest for an empty name, and null for an unknown one.
[[nodiscard]] const BuiltinSet* find_builtin_set(std::string_view name);

/// All that the built-in rules depend on.
struct BuiltinVariant {
  /// Null if only the sources' rules are wanted.
  const BuiltinSet* set = nullptr;
  std::size_t columns = 1;
  bool by_characters = false;
  /// For an analyser, which has a dictionary and has to be quick.
  bool segmented = false;
  /// The name of each of the template's sources; empty for one that is not wanted.
  std::vector<std::string_view> sources;

  bool operator==(const BuiltinVariant&) const = default;
};

/// Whether the tokens are the characters of a script without spaces. These have no affixes, and
/// need longer n-grams than words do.
[[nodiscard]] bool is_by_characters(const Sequence& sequence);

[[nodiscard]] BuiltinVariant builtin_variant(const FeatureTemplate& features, std::size_t columns,
                                             bool by_characters, Stage stage = Stage::all);
[[nodiscard]] TemplateRules builtin_rules(const FeatureTemplate& features,
                                          const BuiltinVariant& variant);

// What the built-in rules, and those of sources, are made of.

struct NamedView {
  std::string name;
  View view;
};

[[nodiscard]] inline NamedView lower_view() { return {"lower", {.transform = Transform::fold}}; }
[[nodiscard]] inline NamedView shape_view() { return {"shape", {.transform = Transform::shape}}; }
[[nodiscard]] inline NamedView looked_up(std::string name, std::size_t source, int detail = 0) {
  return {std::move(name), {.transform = Transform::look_up, .length = detail, .source = source}};
}

struct OffsetView {
  const NamedView& source;
  int offset;
};

/// Adds a rule whose attributes look like "word[-1]|word[0]=the|fox".
void add_conjunction(TemplateRules& rules, std::initializer_list<OffsetView> terms);
/// Adds a rule for each offset from -radius to radius.
void add_window(TemplateRules& rules, const NamedView& source, int radius);

}  // namespace suitei::crf
