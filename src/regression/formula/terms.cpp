#include "regression/formula/terms.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {
namespace {

// Terms in order of appearance, and what was last said about the intercept.
struct TermSet {
  std::vector<Term> terms;
  std::set<Term> members;
  std::optional<bool> intercept;
};

Term joined(const Term& a, const Term& b) {
  Term both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

constexpr std::size_t most_group_terms = 100;

bool is_bar(const Syntax& node) {
  return node.kind == Syntax::Kind::chain && node.operators[0][0] == '|';
}

void collect_grouping_names(const Syntax& node, std::vector<std::string>& names) {
  if (node.kind == Syntax::Kind::call) return;
  if (is_bar(node)) collect_names(node.operands[1], names);
  for (const Syntax& operand : node.operands) collect_grouping_names(operand, names);
}

class TermAlgebra {
 public:
  explicit TermAlgebra(std::span<const std::string> dot_columns) : dot_columns_(dot_columns) {}

  TermSet evaluate(const Syntax& node) {
    TermSet result;
    switch (node.kind) {
      case Syntax::Kind::number:
        if (node.number != 0 && node.number != 1) refuse_arithmetic(node);
        result.intercept = node.number == 1;
        break;
      case Syntax::Kind::dot:
        for (const std::string& name : dot_columns_) {
          Syntax column;
          column.kind = Syntax::Kind::name;
          column.text = name;
          insert(result, {variable(column)});
        }
        break;
      case Syntax::Kind::group:
        if (!is_bar(node.operands[0])) return evaluate(node.operands[0]);
        add_group_terms(node.operands[0]);
        break;
      case Syntax::Kind::negation:
        remove(result, evaluate(node.operands[0]));
        break;
      case Syntax::Kind::chain:
        return evaluate_chain(node);
      default:
        if (node.is_call("s") && std::ranges::count(node.operands, "by", &Syntax::keyword) > 0)
          return smooth_by(node);
        if (!node.is_call("offset")) {
          insert(result, {variable(node)});
        } else if (node.operands.size() != 1) {
          refuse_formula("offset() takes one argument");
        } else {
          offsets.emplace(spell(node), node.operands[0]);
        }
    }
    return result;
  }

  // The right of a bar, where every column is a category, and a^b is fixest's a:b.
  std::vector<Term> groupings(const Syntax& bar) {
    if (bar.operands.size() > 2 || std::exchange(is_grouping_, true)) {
      refuse_formula(
          fmt::format("{} has too many bars", printable(spell(bar))),
          "write y ~ x + (1 | a) + (1 | b) for group effects, or y ~ x | a + b to absorb them");
    }
    std::vector<Term> terms = evaluate(bar.operands[1]).terms;
    is_grouping_ = false;
    if (terms.empty())
      refuse_formula(fmt::format("{} names no column after its bar", printable(spell(bar))));
    return terms;
  }

  std::vector<GroupTerm> groups;
  std::vector<Syntax> variables;
  std::map<std::string, Syntax> offsets;

 private:
  [[noreturn]] static void refuse_arithmetic(const Syntax& node) {
    refuse_formula(fmt::format("{} is not a term", printable(spell(node))),
                   "arithmetic goes inside I(), as in I(x^2) or I(2*x); see also poly(x, 2)");
  }

  // s(x, by = f) is f + s(x):f.
  TermSet smooth_by(Syntax smooth) {
    const auto argument = std::ranges::find(smooth.operands, "by", &Syntax::keyword);
    Syntax by = std::move(*argument);
    by.keyword.clear();
    smooth.operands.erase(argument);
    TermSet result = evaluate(by);
    if (result.terms.empty()) refuse_formula("the by of s() names no column");
    add(result, interact(result.terms, {{variable(smooth)}}));
    return result;
  }

  // A double bar makes the effects independent, as separate terms are.
  void add_group_terms(const Syntax& bar) {
    const std::vector<Term> all_factors = groupings(bar);
    TermSet inner = evaluate(bar.operands[0]);
    std::ranges::stable_sort(inner.terms, {}, &Term::size);
    if (inner.intercept.value_or(true)) inner.terms.insert(inner.terms.begin(), Term());
    if (inner.terms.empty())
      refuse_formula(fmt::format("({}) has no effects", printable(spell(bar))));
    for (const Term& factors : all_factors) {
      spend(1000 * inner.terms.size());
      if (bar.operators[0] == "|") {
        groups.push_back({factors, inner.terms});
      } else {
        for (const Term& term : inner.terms) groups.push_back({factors, {term}});
      }
    }
  }

  std::size_t variable(const Syntax& node) {
    if (is_grouping_ && node.kind == Syntax::Kind::name) {
      return variable({.kind = Syntax::Kind::call, .text = "factor", .operands = {node}});
    }
    const auto [entry, is_new] = indices_.emplace(spell(node), variables.size());
    if (is_new) variables.push_back(node);
    return entry->second;
  }

  // Products can repeat terms without end, so the work is bounded as well as the result.
  void spend(std::size_t steps) {
    work_ += steps;
    if (work_ > 1000 * limits::regression_terms) refuse_formula("it has too many interactions");
  }

  void insert(TermSet& set, const Term& term) {
    spend(term.size());
    if (set.members.insert(term).second) set.terms.push_back(term);
    check_term_count(static_cast<double>(set.terms.size()));
  }

  void add(TermSet& set, const TermSet& more) {
    for (const Term& term : more.terms) insert(set, term);
    if (more.intercept) set.intercept = more.intercept;
  }

  void remove(TermSet& set, const TermSet& fewer) {
    spend(set.terms.size() / 8);
    for (const Term& term : fewer.terms) set.members.erase(term);
    std::erase_if(set.terms, [&](const Term& term) { return fewer.members.contains(term); });
    if (fewer.intercept) set.intercept = !*fewer.intercept;
  }

  TermSet interact(const std::vector<Term>& left, const std::vector<Term>& right) {
    TermSet product;
    for (const Term& a : left) {
      for (const Term& b : right) insert(product, joined(a, b));
    }
    return product;
  }

  TermSet evaluate_power(const Syntax& node) {
    TermSet result = evaluate(node.operands[0]);
    if (is_grouping_) return interact(result.terms, evaluate(node.operands[1]).terms);
    const std::vector<Term> base = result.terms;
    const double order = node.operands[1].number;
    // R reads x^2 as x, which is never what was meant.
    if (base.size() < 2 || order < 1 || order != std::floor(order)) refuse_arithmetic(node);
    const auto steps = static_cast<std::size_t>(std::min(order, static_cast<double>(base.size())));
    for (std::size_t step = 1; step < steps; ++step) add(result, interact(result.terms, base));
    return result;
  }

  TermSet evaluate_chain(const Syntax& node) {
    if (node.operators[0] == "^") return evaluate_power(node);
    TermSet result = evaluate(node.operands[0]);
    for (std::size_t index = 1; index < node.operands.size(); ++index) {
      const std::string& token = node.operators[index - 1];
      const TermSet right = evaluate(node.operands[index]);
      // As in R, the last word on the intercept holds, whatever operator it stands under.
      const std::optional<bool> intercept = right.intercept ? right.intercept : result.intercept;
      const bool multiplies = !result.terms.empty() && !right.terms.empty();
      if (token == "+") {
        add(result, right);
      } else if (token == "-") {
        remove(result, right);
      } else if (token == ":" && multiplies) {
        result = interact(result.terms, right.terms);
      } else if (token == "*" && multiplies) {
        const TermSet product = interact(result.terms, right.terms);
        add(result, right);
        add(result, product);
      } else if (token == "/" && multiplies) {
        Term outer;
        for (const Term& term : result.terms) outer = joined(outer, term);
        add(result, interact({outer}, right.terms));
      } else {
        refuse_arithmetic(node);
      }
      if (token != "-") result.intercept = intercept;
    }
    return result;
  }

  std::span<const std::string> dot_columns_;
  std::map<std::string, std::size_t> indices_;
  std::size_t work_ = 0;
  bool is_grouping_ = false;
};

}  // namespace

void check_term_count(double count, std::string_view hint) {
  if (count > static_cast<double>(limits::regression_terms)) {
    refuse_formula(fmt::format("it makes more than {} columns", limits::regression_terms), hint);
  }
}

TermList list_terms(const Syntax& predictors, std::span<const std::string> dot_columns) {
  // The dot leaves out the columns that name groups.
  std::vector<std::string> grouping_names;
  collect_grouping_names(predictors, grouping_names);
  std::vector<std::string> others(dot_columns.begin(), dot_columns.end());
  for (const std::string& name : grouping_names) std::erase(others, name);

  TermAlgebra algebra(others);
  const bool absorbs = is_bar(predictors);
  TermSet set = algebra.evaluate(absorbs ? predictors.operands[0] : predictors);
  std::ranges::stable_sort(set.terms, {}, &Term::size);
  TermList list{.terms = std::move(set.terms),
                .intercept = !absorbs && set.intercept.value_or(true),
                .absorbs = absorbs};
  if (absorbs) {
    const std::vector<Term> absorbed = algebra.groupings(predictors);
    if (!algebra.groups.empty()) {
      refuse_formula("it has both group terms and absorbed effects",
                     "write each as (1 | g), or put them all after the bar");
    }
    for (const Term& factors : absorbed) algebra.groups.push_back({factors, {Term()}});
  }
  for (GroupTerm& group : algebra.groups) {
    if (std::ranges::count(list.groups, group) == 0) list.groups.push_back(std::move(group));
  }
  if (list.groups.size() > most_group_terms)
    refuse_formula(fmt::format("it has more than {} group terms", most_group_terms));

  // Variables that were only removed must not be read, nor make rows incomplete.
  std::vector<Term*> used;
  for (Term& term : list.terms) used.push_back(&term);
  for (GroupTerm& group : list.groups) {
    used.push_back(&group.factors);
    for (Term& term : group.terms) used.push_back(&term);
  }
  std::map<std::size_t, std::size_t> renumbered;
  for (const Term* term : used) {
    for (const std::size_t variable : *term) renumbered[variable] = 0;
  }
  for (auto& [variable, index] : renumbered) {
    index = list.variables.size();
    list.variables.push_back(std::move(algebra.variables[variable]));
  }
  for (Term* term : used) {
    for (std::size_t& variable : *term) variable = renumbered[variable];
  }
  for (auto& [label, offset] : algebra.offsets) list.offsets.push_back(std::move(offset));
  return list;
}

}  // namespace suitei::regression::detail
