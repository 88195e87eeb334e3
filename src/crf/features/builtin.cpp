// The built-in features. Saved models depend on every name made here; see builtin_version.

#include <fmt/core.h>

#include <initializer_list>

#include "crf/features/attribute_list.h"
#include "crf/features/rules.h"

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

void add_word_rules(TemplateRules& rules) {
  const NamedView word{"word", {}};
  const NamedView lower{"lower", {.transform = Transform::fold}};
  const NamedView shape{"shape", {.transform = Transform::shape}};
  rules.begin_rule(pairs_with_label, "the built-in feature bias");
  rules.add_literal("bias");
  add_window(rules, word, 0);
  add_window(rules, lower, builtin_reach);
  add_pairs(rules, lower);
  add_window(rules, shape, 1);
  for (const int length : {1, 2, 3}) add_window(rules, affix(Transform::prefix, length), 0);
  for (const int length : {1, 2, 3, 4}) add_window(rules, affix(Transform::suffix, length), 0);
  // An inflection shows in the last character, the script before it and the word that follows.
  const NamedView ending = affix(Transform::suffix, 1);
  add_conjunction(rules, {{shape, 0}, {ending, 0}});
  add_conjunction(rules, {{ending, 0}, {lower, 1}});
}

void add_column_rules(TemplateRules& rules, std::size_t column) {
  const NamedView text{fmt::format("column{}", column), {.column = column}};
  add_window(rules, text, builtin_reach);
  add_pairs(rules, text);
  add_conjunction(rules, {{text, -1}, {text, 0}, {text, 1}});
}

}  // namespace

TemplateRules builtin_rules(std::size_t columns) {
  TemplateRules rules(FeatureTemplate::Syntax::builtin, builtin_version);
  if (columns > 0) add_word_rules(rules);
  for (std::size_t column = 1; column < columns; ++column) add_column_rules(rules, column);
  return rules;
}

}  // namespace suitei::crf
