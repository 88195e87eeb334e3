#include "regression/bases/basis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {
namespace {

// The arguments of a call, by position or keyword. The first `required` must be there.
std::vector<const Syntax*> match_arguments(const Syntax& call,
                                           const std::vector<std::string_view>& keywords,
                                           std::size_t required, std::string_view usage) {
  const auto refuse = [&] {
    refuse_formula(fmt::format("wrong arguments in {}", printable(spell(call))),
                   fmt::format("write {}", usage));
  };
  std::vector<const Syntax*> matched(keywords.size());
  for (const Syntax& operand : call.operands) {
    const auto slot = static_cast<std::size_t>(
        operand.keyword.empty() ? std::ranges::find(matched, nullptr) - matched.begin()
                                : std::ranges::find(keywords, operand.keyword) - keywords.begin());
    if (slot == matched.size() || matched[slot] != nullptr) refuse();
    matched[slot] = &operand;
  }
  for (std::size_t slot = 0; slot < required; ++slot) {
    if (matched[slot] == nullptr) refuse();
  }
  return matched;
}

std::size_t count_argument(const Syntax& syntax, std::string_view what, std::uint64_t least,
                           std::uint64_t most) {
  const double count = constant_value(syntax, what);
  if (count < static_cast<double>(least) || count > static_cast<double>(most) ||
      count != std::floor(count)) {
    refuse_formula(fmt::format("{} must be a whole number from {} to {}", what, least, most));
  }
  return static_cast<std::size_t>(count);
}

double positive_argument(const Syntax& syntax, std::string_view what) {
  const double value = constant_value(syntax, what);
  if (value <= 0) refuse_formula(fmt::format("{} must be positive", what));
  return value;
}

// A column's own name, or the standard spelling of anything else.
std::string plain_label(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::name ? syntax.text : spell(syntax);
}

std::pair<std::string, unsigned> as_power(const Syntax& syntax) {
  if (syntax.operands.size() == 1 && (syntax.is_call("I") || syntax.kind == Syntax::Kind::group)) {
    return as_power(syntax.operands[0]);
  }
  if (syntax.operators == std::vector<std::string>{"^"}) {
    const double power = syntax.operands[1].number;
    if (power >= 1 && power <= limits::polynomial_degree && power == std::floor(power)) {
      const Syntax& base = syntax.operands[0];
      return {spell(base.kind == Syntax::Kind::group ? base.operands[0] : base),
              static_cast<unsigned>(power)};
    }
  }
  return {spell(syntax), 1};
}

class Binder {
 public:
  explicit Binder(Basis& basis) : basis_(basis) {}

  std::size_t input(const std::string& name, bool numeric) {
    if (numeric && is_text(name)) {
      refuse_formula(
          fmt::format("column '{}' holds text, where numbers are needed", printable(name)),
          "text can only be a predictor, alone or in an interaction; declare a word "
          "that means 'no value' with --missing");
    }
    const auto [entry, is_new] = indices_.emplace(name, basis_.inputs.size());
    if (is_new) basis_.inputs.push_back({name, numeric});
    if (numeric) basis_.inputs[entry->second].numeric = true;
    return entry->second;
  }

  Variable value(const Syntax& syntax) {
    Variable variable;
    variable.label = variable.stem = plain_label(syntax);
    std::tie(variable.base, variable.power) = as_power(syntax);
    variable.argument = Expression(syntax, [&](const auto& name) { return input(name, true); });
    return variable;
  }

  Variable predictor(const Syntax& syntax) {
    Variable variable;
    if (syntax.kind == Syntax::Kind::name && is_text(syntax.text)) {
      variable = category(syntax);
    } else if (syntax.is_call("factor") || syntax.is_call("as.factor") || syntax.is_call("C")) {
      variable = factor(syntax);
    } else if (syntax.is_call("poly")) {
      variable = polynomial(syntax);
    } else if (syntax.is_call("rbf")) {
      variable = radial(syntax);
    } else if (syntax.is_call("fourier")) {
      variable = fourier(syntax);
    } else {
      variable = value(syntax);
    }
    variable.label = plain_label(syntax);
    return variable;
  }

 private:
  [[nodiscard]] bool is_text(const std::string& name) const {
    const auto type = basis_.facts.types.find(name);
    return type != basis_.facts.types.end() && type->second == io::ColumnType::text;
  }

  Variable category(const Syntax& column) {
    Variable variable;
    variable.kind = Variable::Kind::category;
    variable.stem = column.text;
    variable.input = input(column.text, false);
    return variable;
  }

  Variable factor(const Syntax& call) {
    const auto arguments =
        match_arguments(call, {"x", "ref"}, 1, "factor(column) or factor(column, ref = \"level\")");
    if (arguments[0]->kind != Syntax::Kind::name) refuse_formula("factor() takes a column's name");
    Variable variable = category(*arguments[0]);
    variable.declared = true;
    if (const Syntax* level = arguments[1]) {
      variable.reference = level->kind == Syntax::Kind::string
                               ? level->text
                               : fmt::format("{}", constant_value(*level, "an unquoted level"));
    }
    return variable;
  }

  Variable polynomial(const Syntax& call) {
    const auto arguments = match_arguments(call, {"x", "degree", "raw"}, 2, "poly(x, degree)");
    if (arguments[2] != nullptr && arguments[2]->text != "TRUE" && arguments[2]->text != "T") {
      refuse_formula("poly() gives the raw powers of one variable", "write poly(x, degree)");
    }
    Variable variable = value(*arguments[0]);
    variable.kind = Variable::Kind::polynomial;
    if (arguments[0]->kind == Syntax::Kind::chain || arguments[0]->kind == Syntax::Kind::negation) {
      variable.stem = "(" + variable.stem + ")";
    }
    variable.count = count_argument(*arguments[1], "a degree", 0, limits::polynomial_degree);
    return variable;
  }

  Variable radial(const Syntax& call) {
    const auto arguments = match_arguments(call, {"x", "count", "from", "to", "width"}, 2,
                                           "rbf(x, count) or rbf(x, count, from, to, width)");
    Variable variable = value(*arguments[0]);
    variable.kind = Variable::Kind::radial;
    variable.count = count_argument(*arguments[1], "rbf()'s count", 2, limits::regression_terms);
    if (arguments[4] != nullptr) variable.width = positive_argument(*arguments[4], "a width");
    variable.range_is_measured = arguments[2] == nullptr && arguments[3] == nullptr;
    if (variable.range_is_measured) {
      variable.range = basis_.facts.ranges[spell(call)];
      return variable;
    }
    if (arguments[2] != nullptr && arguments[3] != nullptr) {
      variable.range = {constant_value(*arguments[2], "from"), constant_value(*arguments[3], "to")};
    }
    if (variable.range.from >= variable.range.to) {
      refuse_formula("rbf() needs both ends of its range, the lower first, or neither");
    }
    return variable;
  }

  Variable fourier(const Syntax& call) {
    const auto arguments =
        match_arguments(call, {"x", "order", "period"}, 3, "fourier(x, order, period)");
    Variable variable = value(*arguments[0]);
    variable.kind = Variable::Kind::fourier;
    variable.count = 2 * count_argument(*arguments[1], "an order", 0, limits::regression_terms / 2);
    variable.period = positive_argument(*arguments[2], "a period");
    return variable;
  }

  Basis& basis_;
  std::map<std::string, std::size_t> indices_;
};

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
      if (variable.kind == Variable::Kind::category) part += " (categories)";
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
