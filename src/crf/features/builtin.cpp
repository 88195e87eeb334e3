// The built-in features. Saved models depend on every name made here; see newest_builtin_version.

#include "crf/features/builtin.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "crf/features/resources.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

struct NamedView {
  std::string name;
  View view;
};

struct Term {
  const NamedView& source;
  int offset;
};

/// Adds a rule whose attributes look like "word[-1]|word[0]=the|fox".
void add_conjunction(TemplateRules& rules, std::initializer_list<Term> terms) {
  std::string name;
  for (const Term& term : terms) {
    name += fmt::format("{}{}[{}]", name.empty() ? "" : "|", term.source.name, term.offset);
  }
  rules.begin_rule(pairs_with_label, "the built-in feature " + name);
  name += '=';
  for (const Term& term : terms) {
    rules.add_piece(&term == terms.begin() ? name : "|", term.source.view, term.offset);
  }
}

void add_window(TemplateRules& rules, const NamedView& source, int radius) {
  for (int offset = -radius; offset <= radius; ++offset) add_conjunction(rules, {{source, offset}});
}

void add_pairs(TemplateRules& rules, const NamedView& source) {
  add_conjunction(rules, {{source, -1}, {source, 0}});
  add_conjunction(rules, {{source, 0}, {source, 1}});
}

NamedView affix(Transform end, int length) {
  return {fmt::format("{}{}", end == Transform::prefix ? "prefix" : "suffix", length),
          {.transform = end, .length = length}};
}

const NamedView exact_word{"word", {}};
const NamedView lower{"lower", {.transform = Transform::fold}};
const NamedView shape{"shape", {.transform = Transform::shape}};

/// Every set starts so; see word_rule.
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

void add_column_rules(TemplateRules& rules, std::size_t column, int version) {
  const NamedView text{fmt::format("column{}", column), {.column = column}};
  add_window(rules, text, 2);
  add_pairs(rules, text);
  add_triples(rules, text, {-1});
  // Further columns are mostly derived from the word, and would only repeat this.
  constexpr std::size_t last_rich_column = 3;
  if (version == 1 || column > last_rich_column) return;
  add_outer_pairs(rules, text);
  add_triples(rules, text, {-2, 0});
  add_conjunction(rules, {{lower, 0}, {text, 0}});
  for (const int side : {-1, 1}) {
    add_conjunction(rules, {{lower, 0}, {text, side}});
    add_conjunction(rules, {{lower, side}, {text, 0}});
  }
}

void add_analyser_rules(TemplateRules& rules) {
  const NamedView coarse{"dictionary", {.transform = Transform::coarse_tags}};
  const NamedView fine{"fine_dictionary", {.transform = Transform::fine_tags}};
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
  add_window(rules, coarse, 1);
  add_window(rules, fine, 0);
  add_conjunction(rules, {{coarse, 0}, {shape, 0}});
}

void add_cluster_rules(TemplateRules& rules) {
  for (const int bits : {4, 6, 10, 20}) {
    add_window(rules,
               {fmt::format("cluster{}", bits), {.transform = Transform::cluster, .length = bits}},
               1);
  }
}

/// An analyser goes without the pairs, which cost it much speed and gain it little.
void add_class_rules(TemplateRules& rules, bool with_pairs) {
  const NamedView word_class{"class", {.transform = Transform::word_class}};
  for (const int at : {-1, 0, 1, 2}) add_conjunction(rules, {{word_class, at}});
  add_conjunction(rules, {{word_class, 0}, {shape, 0}});
  if (!with_pairs) return;
  add_conjunction(rules, {{word_class, 0}, {word_class, 1}});
  add_conjunction(rules, {{lower, -1}, {word_class, 0}});
  add_conjunction(rules, {{lower, 0}, {word_class, 1}});
}

}  // namespace

bool is_by_characters(const Sequence& sequence) {
  constexpr std::size_t enough = 200;
  const std::size_t tokens = std::min(sequence.size(), enough);
  std::size_t characters = 0;
  for (std::size_t t = 0; t < tokens; ++t) {
    const std::string_view word =
        sequence.columns().count(t) > 0 ? sequence.columns().at(t, 0) : "";
    if (word.size() < 3 || first_character(word).kind != CharacterKind::unspaced) continue;
    if (first_cluster_size(word) < word.size()) return false;
    ++characters;
  }
  return 3 * characters > tokens;
}

BuiltinVariant builtin_variant(const FeatureTemplate& features, std::size_t columns,
                               bool by_characters, Stage stage) {
  const int version = features.rules().builtin_version();
  const Resources& resources = features.resources();
  const bool segmented = resources.splitter().finds_words();
  return {.version = version,
          .columns = columns,
          .by_characters = by_characters && version > 1 && !segmented,
          .fixed = stage != Stage::learnt,
          .clusters = stage != Stage::learnt && resources.clusters != nullptr,
          .classes = stage != Stage::fixed && resources.classes != nullptr,
          .segmented = segmented};
}

TemplateRules builtin_rules(const BuiltinVariant& variant) {
  TemplateRules rules(FeatureTemplate::Syntax::builtin, std::to_string(variant.version));
  if (variant.columns == 0) return rules;
  if (variant.fixed && variant.segmented) {
    add_analyser_rules(rules);
  } else if (variant.fixed) {
    variant.by_characters ? add_character_rules(rules) : add_word_rules(rules);
    if (!variant.by_characters && variant.version > 1) add_more_word_rules(rules);
    for (std::size_t column = 1; column < variant.columns; ++column) {
      add_column_rules(rules, column, variant.version);
    }
  }
  if (variant.clusters) add_cluster_rules(rules);
  if (variant.classes && !variant.by_characters) add_class_rules(rules, !variant.segmented);
  return rules;
}

}  // namespace suitei::crf
