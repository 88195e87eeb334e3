#include "regression/bases/basis.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "regression/bases/binder.h"
#include "regression/bases/levels.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// cbind(a, b) and a + b both name two responses.
std::vector<Syntax> split_responses(const Syntax& left) {
  if (left.is_call("cbind")) return left.operands;
  if (left.kind != Syntax::Kind::chain ||
      std::ranges::count(left.operators, "+") != std::ssize(left.operators)) {
    return {left};
  }
  for (const Syntax& operand : left.operands) {
    std::vector<std::string> names;
    collect_names(operand, names);
    if (!names.empty()) continue;
    refuse_formula(fmt::format("+ on the left separates responses, and {} is not one",
                               printable(spell(operand))),
                   fmt::format("for the sum, write I({})", printable(spell(left))));
  }
  return left.operands;
}

void bind_responses(Basis& basis, Binder& binder, const Syntax& left) {
  const io::ColumnSketch& column = basis.facts.column(left.text);
  const bool is_text = left.kind == Syntax::Kind::name && column.type == io::ColumnType::text;
  const bool is_logical = left.kind == Syntax::Kind::name && column.type == io::ColumnType::logical;
  basis.family =
      basis.formula.family.value_or(is_text || is_logical ? Family::binomial : Family::gaussian);
  if (basis.family == Family::binomial && is_text) {
    sort_levels(basis.outcomes = basis.facts.outcomes, column.levels);
    if (basis.outcomes.size() > 2) {
      refuse_formula(fmt::format("the response {} has more than two values: {}",
                                 printable(left.text),
                                 printable(fmt::to_string(fmt::join(basis.outcomes, ", ")))));
    }
    basis.responses = {binder.outcome(left, basis.outcomes)};
    return;
  }
  if (basis.family == Family::binomial && is_logical)
    basis.outcomes =
        column.levels.empty() ? std::vector<std::string>{"false", "true"} : column.levels;
  for (const Syntax& response : split_responses(left)) {
    basis.responses.push_back(binder.value(response));
    check_term_count(static_cast<double>(basis.responses.size()));
  }
  if (basis.family == Family::binomial && left.is_call("cbind") && basis.responses.size() == 2) {
    basis.failures = basis.responses[1];
    basis.responses.pop_back();
    basis.responses[0].label = spell(left);
    if (!basis.formula.precision_weights.empty()) {
      refuse_formula("cbind() gives the numbers of trials, and so do precision weights",
                     "give only one of the two; rows that repeat have frequency weights");
    }
  }
  if (basis.family != Family::gaussian && basis.responses.size() > 1) {
    refuse_formula(fmt::format("the family {} takes one response", suitei::to_string(basis.family)),
                   "fit each by itself; for binomial, cbind(a, b) is successes and failures");
  }
}

// R's rule: a factor leaves out its reference level if the rest of its term is already spanned.
// Without an intercept, the first factor stands in for it.
bool is_contrasted(std::span<const Term> terms, std::size_t index, std::size_t variable,
                   bool& constant_is_spanned) {
  Term rest = terms[index];
  std::erase(rest, variable);
  const auto spans = [&](const Term& earlier) { return std::ranges::includes(earlier, rest); };
  return std::exchange(constant_is_spanned, true) &&
         (rest.empty() || std::ranges::any_of(terms.first(index), spans));
}

void choose_contrasts(Basis& basis, Binder& binder) {
  const std::vector<Term> terms = basis.terms;
  bool constant_is_spanned = basis.intercept || basis.absorbs;
  for (std::size_t index = 0; index < terms.size(); ++index) {
    Term& contrasted = basis.contrasted.emplace_back();
    for (std::size_t& variable : basis.terms[index]) {
      const bool is_logical = basis.variables[variable].is_logical;
      if (!is_logical && !basis.variables[variable].is_category) continue;
      if (is_contrasted(terms, index, variable, constant_is_spanned)) {
        if (!is_logical) contrasted.push_back(variable);
      } else if (is_logical) {
        basis.variables.push_back(binder.both_truth_values(basis.variables[variable]));
        variable = basis.variables.size() - 1;
      }
    }
  }
}

// A group's effects are numbers, so a category before the bar becomes columns of 0 and 1. Returns
// whether those of one factor add up to an intercept.
bool code_group_effects(Basis& basis, Binder& binder, GroupTerm& group) {
  const std::vector<Term> terms = group.terms;
  bool constant_is_spanned = terms[0].empty();
  bool makes_intercept = false;
  for (std::size_t index = 0; index < terms.size(); ++index) {
    for (std::size_t& variable : group.terms[index]) {
      const Variable factor = basis.variables[variable];
      const bool is_logical = factor.is_logical && !basis.facts.group_truth_values_are_numbers;
      if (!is_logical && !factor.is_category) continue;
      if (factor.is_computed()) {
        refuse_formula(
            fmt::format("{} cannot stand before the bar of a group term", printable(factor.label)),
            "make it a column of the data, or write comparisons such as I(t > 2)");
      }
      const bool is_whole = !is_contrasted(terms, index, variable, constant_is_spanned);
      makes_intercept = makes_intercept || (is_whole && terms[index].size() == 1);
      if (is_logical && !is_whole) continue;
      basis.variables.push_back(is_logical ? binder.both_truth_values(factor)
                                           : binder.indicators(factor, is_whole));
      variable = basis.variables.size() - 1;
    }
  }
  return makes_intercept;
}

void code_groups(Basis& basis, Binder& binder) {
  // In (f || g), lme4 keeps (1 | g) beside (0 + f | g), which holds it. The likelihood is the same
  // without it, and the variances can then be told apart.
  std::vector<GroupTerm> redundant;
  for (GroupTerm& group : basis.groups) {
    if (code_group_effects(basis, binder, group)) redundant.push_back({group.factors, {Term()}});
  }
  for (const GroupTerm& intercept : redundant) std::erase(basis.groups, intercept);

  // The sums keep the levels only of a category that some term or grouping still has.
  std::set<std::size_t> used;
  for (const Term& term : basis.terms) used.insert(term.begin(), term.end());
  for (const GroupTerm& group : basis.groups)
    used.insert(group.factors.begin(), group.factors.end());
  for (std::size_t index = 0; index < basis.variables.size(); ++index) {
    if (!used.contains(index)) basis.variables[index].is_category = false;
  }
}

void name_groups(Basis& basis) {
  constexpr double most_effects = 12;
  for (GroupTerm& group : basis.groups) {
    for (const std::size_t index : group.factors) {
      const Variable& factor = basis.variables[index];
      if (!factor.is_category)
        refuse_formula(fmt::format("{} does not name groups", printable(factor.label)),
                       "put it inside factor()");
      group.label += (group.label.empty() ? "" : ":") + factor.stem;
    }
    double effects = 0;
    for (const Term& term : group.terms) {
      double columns = 1;
      for (const std::size_t index : term) {
        const Variable& variable = basis.variables[index];
        if (variable.expansion) columns *= static_cast<double>(variable.expansion->count);
      }
      effects += columns;
    }
    if (effects > most_effects)
      refuse_formula(fmt::format("each level of {} has more than {} correlated effects",
                                 printable(group.label), most_effects));
  }
}

std::vector<std::string> describe_columns(const Basis& basis) {
  std::vector<std::string> parts = {basis.intercept ? "an intercept" : "no intercept"};
  for (const Variable& response : basis.responses) parts.push_back("response " + response.label);
  parts.push_back(fmt::format("the family {}", suitei::to_string(basis.family)));
  parts.push_back(fmt::format("precision weights '{}'", basis.formula.precision_weights));
  for (const Term& term : basis.terms) {
    std::string& part = parts.emplace_back();
    for (const std::size_t index : term) {
      const Variable& variable = basis.variables[index];
      part += (part.empty() ? "" : ":") + variable.label;
      if (variable.is_category) part += " (categories)";
      if (variable.is_logical && variable.expansion) part += " (false and true)";
      if (!variable.order.empty())
        part += fmt::format(" in the order {}", fmt::join(variable.order, ", "));
    }
  }
  for (const GroupTerm& group : basis.groups) {
    std::string& part = parts.emplace_back(
        (basis.absorbs ? "the absorbed effects of " : "the group effects of ") + group.label);
    for (const Term& term : group.terms) {
      for (const std::size_t index : term) part += " on " + basis.variables[index].label;
    }
  }
  if (basis.offset) parts.push_back("the offset " + basis.offset->label);
  parts.emplace_back("no more terms");
  return parts;
}

}  // namespace

Basis::Basis(Formula source, DataFacts data_facts)
    : formula(std::move(source)), facts(std::move(data_facts)) {
  const FormulaSyntax syntax = parse_formula(formula.text);
  TermList list = list_terms(syntax.predictors, facts.dot_columns);
  intercept = list.intercept;
  terms = std::move(list.terms);
  groups = std::move(list.groups);
  absorbs = list.absorbs;

  Binder binder(*this);
  for (const Syntax& variable : list.variables) variables.push_back(binder.predictor(variable));
  choose_contrasts(*this, binder);
  code_groups(*this, binder);
  name_groups(*this);
  if (!list.offsets.empty()) {
    offset = binder.value({.kind = Syntax::Kind::chain,
                           .operands = list.offsets,
                           .operators = std::vector<std::string>(list.offsets.size() - 1, "+")});
  }
  predictor_inputs = inputs.size();
  bind_responses(*this, binder, syntax.responses);
  for (const Variable& response : responses) {
    const std::string& label = response.label;
    if (std::ranges::find(variables, label, &Variable::label) != variables.end()) {
      refuse_formula(fmt::format("{} is both a response and a predictor", printable(label)));
    }
  }
  if (inputs.empty()) refuse_formula("it names no column");
  if (!formula.frequency_weights.empty()) {
    frequency_input = binder.input(formula.frequency_weights, true);
  }
  if (!formula.precision_weights.empty()) {
    precision_input = binder.input(formula.precision_weights, true);
  }
}

void Basis::check_same_terms(const Basis& other) const {
  const auto ours = describe_columns(*this);
  const auto theirs = describe_columns(other);
  const auto [left, right] = std::ranges::mismatch(ours, theirs);
  if (left != ours.end() && right != theirs.end()) {
    throw InvalidArgument(fmt::format("cannot merge: one side has {} where the other has {}",
                                      printable(*left), printable(*right)),
                          "use the same formula and weights, on the same kinds of column");
  }
  if (terms != other.terms || groups != other.groups)
    throw InvalidArgument("cannot merge: the terms are in another order");
  for (const Input& input : inputs) {
    const double our_unit = io::seconds_in_unit(input.type);
    const double their_unit = io::seconds_in_unit(other.facts.column(input.name).type);
    const bool one_is_empty = input.type == io::ColumnType::unknown ||
                              other.facts.column(input.name).type == io::ColumnType::unknown;
    if (one_is_empty && our_unit + their_unit > 0) {
      throw InvalidArgument(
          fmt::format("cannot merge: only one side has seen that '{}' holds times",
                      printable(input.name)),
          "start both from one merged Design");
    }
    if (input.numeric && our_unit * their_unit > 0 && our_unit != their_unit) {
      throw InvalidArgument(fmt::format("cannot merge: one side counts '{}' in days, the other in "
                                        "seconds",
                                        printable(input.name)),
                            "add the rows to one of the models instead, which converts them");
    }
  }
  if (facts.group_levels != other.facts.group_levels) {
    throw InvalidArgument("cannot merge: a category in a group term has other levels",
                          "start both from one merged Design");
  }
  if (facts.ranges != other.facts.ranges || facts.moments != other.facts.moments ||
      facts.knots != other.facts.knots) {
    throw InvalidArgument(
        fmt::format("cannot merge: {} was measured on different ranges or values",
                    printable(measured.empty() ? "a term" : measured.begin()->first)),
        "give the figures in the formula, as in s(x, 24, 0, 100), rbf(x, 10, 0, 100) or scale(x, "
        "50, 10)");
  }
}

std::vector<std::string> Basis::predictors() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Input& input : std::span(inputs).first(predictor_inputs)) {
    if (seen.insert(input.name).second) names.push_back(input.name);
  }
  return names;
}

// Names such as x0 and x1 came from a matrix, whose order the formula need not follow.
std::vector<std::string> Basis::predictors_in_default_order() const {
  std::vector<std::string> names = predictors();
  const auto is_numbered = [](const std::string& name) {
    return name.size() > 1 && name[0] == 'x' &&
           name.find_first_not_of("0123456789", 1) == std::string::npos;
  };
  if (std::ranges::all_of(names, is_numbered)) {
    std::ranges::sort(names, {}, [](const auto& name) { return std::pair(name.size(), name); });
  }
  return names;
}

std::vector<std::string> named_columns(const Formula& formula) {
  const FormulaSyntax syntax = parse_formula(formula.text);
  std::vector<std::string> names;
  collect_names(syntax.responses, names);
  for (const std::string& weights : {formula.frequency_weights, formula.precision_weights}) {
    if (!weights.empty()) names.push_back(weights);
  }
  collect_names(syntax.predictors, names);
  return names;
}

}  // namespace suitei::regression::detail
