// The built-in features. Saved models depend on every name made here; see builtin_sets.

#include "crf/features/builtin.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "crf/features/resources.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

void add_pairs(TemplateRules& rules, const NamedView& source) {
  add_conjunction(rules, {{source, -1}, {source, 0}});
  add_conjunction(rules, {{source, 0}, {source, 1}});
}

NamedView affix(Transform end, int length) {
  return {fmt::format("{}{}", end == Transform::prefix ? "prefix" : "suffix", length),
          {.transform = end, .length = length}};
}

const NamedView exact_word{"word", {}};
const NamedView lower = lower_view();
const NamedView shape = shape_view();

void add_first_rules(TemplateRules& rules) {
  rules.begin_rule(pairs_with_label, "the built-in feature bias");
  rules.add_literal("bias");
  add_window(rules, exact_word, 0);
}

void add_triples(TemplateRules& rules, const NamedView& source, std::initializer_list<int> starts) {
  for (const int at : starts)
    add_conjunction(rules, {{source, at}, {source, at + 1}, {source, at + 2}});
}

void add_outer_pairs(TemplateRules& rules, const NamedView& source) {
  add_conjunction(rules, {{source, -2}, {source, -1}});
  add_conjunction(rules, {{source, 1}, {source, 2}});
}

void add_word_rules(TemplateRules& rules) {
  add_first_rules(rules);
  add_window(rules, lower, 2);
  add_pairs(rules, lower);
  add_window(rules, shape, 1);
  for (const int length : {1, 2, 3}) add_window(rules, affix(Transform::prefix, length), 0);
  for (const int length : {1, 2, 3, 4}) add_window(rules, affix(Transform::suffix, length), 0);
  // An inflection shows in the last character, the script before it and the word that follows.
  const NamedView ending = affix(Transform::suffix, 1);
  add_conjunction(rules, {{shape, 0}, {ending, 0}});
  add_conjunction(rules, {{ending, 0}, {lower, 1}});
}

void add_more_word_rules(TemplateRules& rules) {
  add_window(rules, {"long_shape", {.transform = Transform::long_shape}}, 0);
  add_window(rules, affix(Transform::prefix, 4), 0);
  add_window(rules, affix(Transform::suffix, 5), 0);
  add_pairs(rules, shape);
  add_triples(rules, shape, {-1});
  add_conjunction(rules, {{lower, -1}, {shape, 0}});
  add_conjunction(rules, {{shape, 0}, {lower, 1}});
  for (const int side : {-1, 1}) {
    add_conjunction(rules, {{affix(Transform::suffix, 1), side}});
    add_conjunction(rules, {{affix(Transform::suffix, 3), side}});
  }
  add_conjunction(rules, {{lower, -1}, {affix(Transform::suffix, 2), 0}});
}

void add_character_rules(TemplateRules& rules) {
  add_first_rules(rules);
  add_window(rules, lower, builtin_reach);
  for (int at = -builtin_reach; at < builtin_reach; ++at) {
    add_conjunction(rules, {{lower, at}, {lower, at + 1}});
  }
  add_triples(rules, lower, {-2, -1, 0});
  add_window(rules, shape, 2);
  add_pairs(rules, shape);
  add_outer_pairs(rules, shape);
  add_triples(rules, shape, {-2, -1, 0});
  add_conjunction(rules, {{lower, -1}, {shape, 0}});
  add_conjunction(rules, {{shape, -1}, {lower, 0}});
  add_conjunction(rules, {{lower, 0}, {shape, 1}});
  add_conjunction(rules, {{shape, 0}, {lower, 1}});
  add_window(rules, {"long_shape", {.transform = Transform::long_shape}}, 0);
}

void add_column_rules(TemplateRules& rules, std::size_t column, bool is_rich) {
  const NamedView text{fmt::format("column{}", column), {.column = column}};
  add_window(rules, text, 2);
  add_pairs(rules, text);
  add_triples(rules, text, {-1});
  if (!is_rich) return;
  add_outer_pairs(rules, text);
  add_triples(rules, text, {-2, 0});
  add_conjunction(rules, {{lower, 0}, {text, 0}});
  for (const int side : {-1, 1}) {
    add_conjunction(rules, {{lower, 0}, {text, side}});
    add_conjunction(rules, {{lower, side}, {text, 0}});
  }
}

void add_analyser_rules(TemplateRules& rules) {
  add_first_rules(rules);
  add_window(rules, lower, 1);
  add_pairs(rules, lower);
  for (const int at : {-2, 2}) add_conjunction(rules, {{lower, at}});
  add_window(rules, shape, 1);
  add_window(rules, {"long_shape", {.transform = Transform::long_shape}}, 0);
  for (const int length : {1, 2}) {
    add_window(rules, affix(Transform::prefix, length), 0);
    add_window(rules, affix(Transform::suffix, length), 0);
  }
}

void add_version_1(TemplateRules& rules, const BuiltinVariant& variant) {
  add_word_rules(rules);
  for (std::size_t column = 1; column < variant.columns; ++column)
    add_column_rules(rules, column, /*is_rich=*/false);
}

void add_version_2(TemplateRules& rules, const BuiltinVariant& variant) {
  if (variant.segmented) return add_analyser_rules(rules);
  if (variant.by_characters) {
    add_character_rules(rules);
  } else {
    add_word_rules(rules);
    add_more_word_rules(rules);
  }
  // Further columns are mostly derived from the word, and would only repeat these.
  constexpr std::size_t last_rich_column = 3;
  for (std::size_t column = 1; column < variant.columns; ++column)
    add_column_rules(rules, column, column <= last_rich_column);
}

/// A saved model names its set, so any change to the attributes needs a new one, at the end.
constexpr std::array builtin_sets{
    BuiltinSet{"1", false, add_version_1},
    BuiltinSet{"2", true, add_version_2},
};

}  // namespace

void add_conjunction(TemplateRules& rules, std::initializer_list<OffsetView> terms) {
  std::string name;
  for (const OffsetView& term : terms) {
    name += fmt::format("{}{}[{}]", name.empty() ? "" : "|", term.source.name, term.offset);
  }
  rules.begin_rule(pairs_with_label, "the built-in feature " + name);
  name += '=';
  for (const OffsetView& term : terms) {
    rules.add_piece(&term == terms.begin() ? name : "|", term.source.view, term.offset);
  }
}

void add_window(TemplateRules& rules, const NamedView& source, int radius) {
  for (int offset = -radius; offset <= radius; ++offset) add_conjunction(rules, {{source, offset}});
}

const BuiltinSet* find_builtin_set(std::string_view name) {
  if (name.empty()) return &builtin_sets.back();
  const auto* const found = std::ranges::find(builtin_sets, name, &BuiltinSet::name);
  return found == builtin_sets.end() ? nullptr : found;
}

bool is_by_characters(const Sequence& sequence) {
  constexpr std::size_t enough = 200;
  const std::size_t tokens = std::min(sequence.size(), enough);
  std::size_t characters = 0;
  for (std::size_t t = 0; t < tokens; ++t) {
    const std::string_view word =
        sequence.columns().count(t) > 0 ? sequence.columns().at(t, 0) : "";
    if (word.empty() || (word[0] & 0x80) == 0 || word.size() < 3 ||
        first_character(word).kind != CharacterKind::unspaced) {
      continue;
    }
    if (first_cluster_size(word) < word.size()) return false;
    ++characters;
  }
  return 3 * characters > tokens;
}

BuiltinVariant builtin_variant(const FeatureTemplate& features, std::size_t columns,
                               bool by_characters, Stage stage) {
  const Resources& resources = features.resources();
  const bool segmented = resources.splitter().finds_words();
  BuiltinVariant variant{stage == Stage::learnt ? nullptr : find_builtin_set(features.text()),
                         columns,
                         by_characters && features.rules().adapts_to_data && !segmented,
                         segmented,
                         {}};
  for (const SourcePointer& source : resources.sources)
    variant.sources.push_back(is_in_stage(*source, stage) ? source->name() : "");
  return variant;
}

TemplateRules builtin_rules(const FeatureTemplate& features, const BuiltinVariant& variant) {
  TemplateRules rules(FeatureTemplate::Syntax::builtin, features.text());
  if (variant.columns == 0) return rules;
  if (variant.set != nullptr) variant.set->add_rules(rules, variant);
  for (std::size_t i = 0; i < variant.sources.size(); ++i) {
    if (!variant.sources[i].empty()) features.resources().sources[i]->add_rules(rules, variant, i);
  }
  return rules;
}

}  // namespace suitei::crf
