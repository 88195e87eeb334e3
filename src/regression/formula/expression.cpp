#include "regression/formula/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <span>

#include "base/text.h"

namespace suitei::regression::detail {
namespace {

using Operand = DoubleDouble;

Operand raise(Operand base, Operand exponent) {
  const double power = exponent.high;
  if (power != std::floor(power) || std::abs(power) > 1024) return std::pow(base.high, power);
  const Operand result = integer_power(base, static_cast<unsigned>(std::abs(power)));
  return power < 0 ? Operand(1) / result : result;
}

// Compares the nearest doubles, as R would.
template <class Relation>
Operand relate(Operand a, Operand b) {
  if (std::isunordered(a.high, b.high)) return std::numeric_limits<double>::quiet_NaN();
  return Relation()(a.high, b.high) ? 1 : 0;
}

template <class Connective>
Operand connect(Operand a, Operand b) {
  if (std::isunordered(a.high, b.high)) return std::numeric_limits<double>::quiet_NaN();
  return Connective()(a.high != 0, b.high != 0) ? 1 : 0;
}

auto binary_operation(const std::string& token) {
  static const std::map<std::string, Operand (*)(Operand, Operand)> operations = {
      {"+", [](Operand a, Operand b) { return a + b; }},
      {"-", [](Operand a, Operand b) { return a - b; }},
      {"*", [](Operand a, Operand b) { return a * b; }},
      {"/", [](Operand a, Operand b) { return a / b; }},
      {"^", raise},
      {"&", connect<std::logical_and<>>},
      {"|", connect<std::logical_or<>>},
      {"<", relate<std::less<>>},
      {">", relate<std::greater<>>},
      {"<=", relate<std::less_equal<>>},
      {">=", relate<std::greater_equal<>>},
      {"==", relate<std::equal_to<>>},
      {"!=", relate<std::not_equal_to<>>}};
  const auto found = operations.find(token);
  if (found == operations.end()) {
    refuse_formula("':' cannot stand inside a function",
                   "multiply with *; a range such as poly(x, 1:9) is for `regress compare`");
  }
  return found->second;
}

auto unary_operation(const Syntax& call) {
  static const std::map<std::string, Operand (*)(Operand)> operations = {
      {"I", [](Operand x) { return x; }},
      {"!", [](Operand x) { return relate<std::equal_to<>>(x, 0); }},
      {"floor", [](Operand x) { return Operand(std::floor(x.high)); }},
      {"as.numeric", [](Operand x) { return x; }},
      {"abs", [](Operand x) { return x.high < 0 ? -x : x; }},
      {"sqrt", square_root},
      {"exp", [](Operand x) { return Operand(std::exp(x.high)); }},
      {"log", [](Operand x) { return Operand(std::log(x.high)); }},
      {"log2", [](Operand x) { return Operand(std::log2(x.high)); }},
      {"log10", [](Operand x) { return Operand(std::log10(x.high)); }},
      {"log1p", [](Operand x) { return Operand(std::log1p(x.high)); }},
      {"sin", [](Operand x) { return Operand(std::sin(x.high)); }},
      {"cos", [](Operand x) { return Operand(std::cos(x.high)); }},
      {"tan", [](Operand x) { return Operand(std::tan(x.high)); }},
      {"tanh", [](Operand x) { return Operand(std::tanh(x.high)); }}};
  const auto found = operations.find(call.text);
  if (found == operations.end()) {
    refuse_formula(
        fmt::format("there is no function {}() to use here", printable(call.text)),
        "the functions are I, abs, floor, sqrt, exp, log, log2, log10, log1p, sin, cos, tan, tanh, "
        "ifelse, scale, days, as.Date and as.numeric; a basis such as poly() or factor() makes a "
        "whole term");
  }
  if (call.operands.size() != 1) refuse_formula(fmt::format("{}() takes one argument", call.text));
  return found->second;
}

}  // namespace

Expression::Expression(const Syntax& syntax,
                       const std::function<std::size_t(const std::string&)>& input_of) {
  compile(syntax, input_of);
}

void Expression::compile(const Syntax& node,
                         const std::function<std::size_t(const std::string&)>& input_of) {
  using Kind = Syntax::Kind;
  if (node.kind == Kind::string || node.kind == Kind::dot) {
    refuse_formula(fmt::format("{} is not a number or a column", printable(spell(node))),
                   "a column's name goes in back quotes: `sale price`");
  }
  if (node.kind == Kind::number) steps_.push_back({.constant = node.number});
  if (node.kind == Kind::name) steps_.push_back({.input = input_of(node.text)});
  if (node.is_call("ifelse")) {
    if (node.operands.size() != 3 ||
        !std::ranges::all_of(node.operands, &std::string::empty, &Syntax::keyword)) {
      refuse_formula("ifelse() takes a test and two results", "write ifelse(x > 0, x, 0)");
    }
    for (const Syntax& operand : node.operands) compile(operand, input_of);
    steps_.push_back({.chooses = true});
    return;
  }
  const Unary function = node.kind == Kind::call ? unary_operation(node) : nullptr;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    compile(node.operands[index], input_of);
    if (index > 0) steps_.push_back({.binary = binary_operation(node.operators[index - 1])});
  }
  if (function != nullptr) steps_.push_back({.unary = function});
  if (node.kind == Kind::negation) steps_.push_back({.unary = [](Operand x) { return -x; }});
}

std::optional<std::size_t> Expression::bare_input() const {
  return steps_.size() == 1 ? steps_[0].input : std::nullopt;
}

void Expression::evaluate(const Matrix& inputs, std::size_t count, WideRun result) const {
  std::vector<WideVector> stack;
  for (const Step& step : steps_) {
    if (step.unary != nullptr) {
      std::ranges::transform(stack.back(), stack.back().begin(), step.unary);
    } else if (step.binary != nullptr) {
      WideVector& left = stack[stack.size() - 2];
      std::ranges::transform(left, stack.back(), left.begin(), step.binary);
      stack.pop_back();
    } else if (step.chooses) {
      const auto operands = std::span(stack).last<3>();
      for (std::size_t row = 0; row < count; ++row) {
        Operand& test = operands[0][row];
        if (!std::isnan(test.high)) test = operands[test.high != 0 ? 1 : 2][row];
      }
      stack.resize(stack.size() - 2);
    } else if (step.input) {
      stack.emplace_back(inputs[*step.input], inputs[*step.input] + count);
    } else {
      stack.emplace_back(count, step.constant);
    }
  }
  for (std::size_t row = 0; row < count; ++row) result.set(row, stack.back()[row]);
}

double constant_value(const Syntax& syntax, std::string_view what) {
  const auto refuse = [&](const std::string& /*name*/) -> std::size_t {
    refuse_formula(fmt::format("{} must be a number, not {}", what, printable(spell(syntax))));
  };
  DoubleDouble value;
  Expression(syntax, refuse).evaluate({}, 1, {&value.high, &value.low});
  if (!std::isfinite(value.high)) refuse({});
  return value.high;
}

}  // namespace suitei::regression::detail
