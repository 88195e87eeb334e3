#include "regression/bases/basis.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "regression/bases/binder.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// cbind(a, b) and a + b both name two responses.
std::vector<Syntax> split_responses(const Syntax& left) {
  const bool is_sum = left.kind == Syntax::Kind::chain &&
                      std::ranges::count(left.operators, "+") == std::ssize(left.operators);
  return is_sum || left.is_call("cbind") ? left.operands : std::vector{left};
}

std::vector<std::string> describe_columns(const Basis& basis) {
  std::vector<std::string> parts = {basis.intercept ? "an intercept" : "no intercept"};
  for (const Variable& response : basis.responses) parts.push_back("response " + response.label);
  parts.push_back(fmt::format("precision weights '{}'", basis.formula.precision_weights));
  for (const Term& term : basis.terms) {
    std::string& part = parts.emplace_back();
    for (const std::size_t index : term) {
      const Variable& variable = basis.variables[index];
      part += (part.empty() ? "" : ":") + variable.label;
      if (variable.is_category) part += " (categories)";
    }
  }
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

  Binder binder(*this);
  for (const Syntax& variable : list.variables) variables.push_back(binder.predictor(variable));
  predictor_inputs = inputs.size();
  for (const Syntax& response : split_responses(syntax.responses)) {
    responses.push_back(binder.value(response));
    const std::string& label = responses.back().label;
    if (std::ranges::find(variables, label, &Variable::label) != variables.end()) {
      refuse_formula(fmt::format("{} is both a response and a predictor", printable(label)));
    }
    check_term_count(static_cast<double>(responses.size()));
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
  if (terms != other.terms) throw InvalidArgument("cannot merge: the terms are in another order");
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
