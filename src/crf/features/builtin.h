#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "crf/features/attribute_list.h"
#include "crf/features/rules.h"

namespace suitei::crf {

/// A saved model names its built-in features by a version, so any change to them needs a new one.
inline constexpr int newest_builtin_version = 2;

/// How many tokens to either side the built-in features read.
inline constexpr int builtin_reach = 3;

/// The rule whose attribute is this prefix and the token's word, so that a corpus keeps its words.
inline constexpr std::uint16_t word_rule = 1;
inline constexpr std::string_view word_prefix = "word[0]=";

/// All that the built-in rules depend on.
struct BuiltinVariant {
  int version = newest_builtin_version;
  std::size_t columns = 1;
  bool by_characters = false;
  bool fixed = true;
  bool clusters = false;
  bool classes = false;
  /// For an analyser, which has a dictionary and has to be quick.
  bool segmented = false;

  auto operator<=>(const BuiltinVariant&) const = default;
};

/// Whether the tokens are the characters of a script without spaces. These have no affixes, and
/// need longer n-grams than words do.
[[nodiscard]] bool is_by_characters(const Sequence& sequence);

[[nodiscard]] BuiltinVariant builtin_variant(const FeatureTemplate& features, std::size_t columns,
                                             bool by_characters, Stage stage = Stage::all);
[[nodiscard]] TemplateRules builtin_rules(const BuiltinVariant& variant);

}  // namespace suitei::crf
