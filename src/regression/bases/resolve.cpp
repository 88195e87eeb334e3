// The parts of an expression whose meaning depends on the data: text, times and scale(). Each is
// rewritten as plain arithmetic.

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "io/table/times.h"
#include "regression/bases/binder.h"
#include "regression/bases/levels.h"

namespace suitei::regression::detail {
namespace {

Syntax applied(Syntax left, std::string operation, double right) {
  Syntax node;
  node.kind = Syntax::Kind::chain;
  node.operands = {std::move(left), number_syntax(right)};
  node.operators = {std::move(operation)};
  return node;
}

}  // namespace

Syntax Binder::resolve(const Syntax& node) {
  if (node.is_call("scale")) return resolve_scale(node);
  if (node.is_call("as.Date")) return resolve_date(node);
  if (node.is_call("days")) {
    const Syntax& column = *match_arguments(node, {"x"}, 1, "days(column)")[0];
    if (unit_of(column) == 0) refuse_formula("days() takes a column of dates or times");
    return applied(column, "/", io::seconds_per_day / unit_of(column));
  }
  if (node.operators.size() > 1 && node.operators[0].find_first_of("<>=") != std::string::npos) {
    refuse_formula(fmt::format("{} chains comparisons", printable(spell(node))),
                   "join them with &, as in I(0 < x & x < 1)");
  }
  if (node.kind == Syntax::Kind::chain && node.operands.size() == 2) {
    for (const std::size_t side : {0, 1}) {
      if (node.operands[side].kind == Syntax::Kind::string) return resolve_text(node, side);
    }
  }
  Syntax resolved{.kind = node.kind, .text = node.text, .number = node.number};
  resolved.operators = node.operators;
  resolved.keyword = node.keyword;
  for (const Syntax& operand : node.operands) resolved.operands.push_back(resolve(operand));
  return resolved;
}

Syntax Binder::resolve_scale(const Syntax& call) {
  const auto arguments =
      match_arguments(call, {"x", "center", "scale"}, 1, "scale(x) or scale(x, center, scale)");
  const auto is = [&](std::size_t index, std::string_view word) {
    return arguments[index] == nullptr ? word == "TRUE" : spell(*arguments[index]) == word;
  };
  Moments sums;
  if (is(1, "TRUE") || is(2, "TRUE")) {
    measure(call, *arguments[0]);
    sums = basis_.facts.moments[spell(call)];
  }
  const double centre = is(1, "TRUE") ? sums.mean : constant_value(*arguments[1], "a centre");
  const double squares = sums.squares + sums.count * std::pow(sums.mean - centre, 2);
  double scale = std::sqrt(squares / std::max(sums.count - 1, 1.0));
  if (!is(2, "TRUE")) scale = is(2, "FALSE") ? 1 : positive_argument(*arguments[2], "a scale");
  return applied(applied(resolve(*arguments[0]), "-", centre), "/", scale);
}

Syntax Binder::resolve_date(const Syntax& call) {
  constexpr std::string_view usage = R"(as.Date(column, "%d/%m/%Y"))";
  const auto arguments = match_arguments(call, {"x", "format"}, 2, usage);
  if (arguments[0]->kind != Syntax::Kind::name || arguments[1]->kind != Syntax::Kind::string ||
      arguments[1]->text.empty()) {
    refuse_formula("as.Date() takes a column and its format", fmt::format("write {}", usage));
  }
  return derive(call, {.name = arguments[0]->text, .date_format = arguments[1]->text});
}

Syntax Binder::resolve_text(Syntax node, std::size_t side) {
  const std::string text = node.operands[side].text;
  Syntax& other = node.operands[1 - side];
  if (const double unit = unit_of(other); unit > 0) {
    const std::optional<double> seconds = io::parse_time(text);
    if (!seconds) {
      refuse_formula(fmt::format("'{}' is not a date", printable(text)), "write it as 2024-01-31");
    }
    other = resolve(other);
    node.operands[side] = number_syntax(*seconds / unit);
    return node;
  }
  const std::string& relation = node.operators[0];
  if (other.kind != Syntax::Kind::name || (relation != "==" && relation != "!=")) {
    refuse_formula(
        fmt::format("{} is not a number or a column", printable(spell(node.operands[side]))),
        "a column's name goes in back quotes: `sale price`; text can only be compared "
        "with a column, by == or !=");
  }
  return applied(derive(node, {.name = other.text, .equals = level_name(text)}), relation, 1);
}

}  // namespace suitei::regression::detail
