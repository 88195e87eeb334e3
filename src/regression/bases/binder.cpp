#include "regression/bases/binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "suitei/limits.h"

// Each basis: its name in a formula, and the function, in a file of its own, that binds it.
#define SUITEI_BASES(BASIS)       \
  BASIS("factor", bind_factor)    \
  BASIS("as.factor", bind_factor) \
  BASIS("C", bind_factor)         \
  BASIS("fourier", bind_fourier)  \
  BASIS("poly", bind_poly)        \
  BASIS("rbf", bind_rbf)

namespace suitei::regression::detail {

#define SUITEI_DECLARE_BASIS(name, bind) Variable bind(const Syntax& call, Binder& binder);
SUITEI_BASES(SUITEI_DECLARE_BASIS)

namespace {

#define SUITEI_LIST_BASIS(name, bind) {name, bind},
const std::map<std::string_view, Variable (*)(const Syntax&, Binder&)>& known_bases() {
  static const std::remove_reference_t<decltype(known_bases())> bases = {
      SUITEI_BASES(SUITEI_LIST_BASIS)};
  return bases;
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

}  // namespace

Variable Binder::predictor(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::name && is_text(syntax.text)) return category(syntax);
  const auto found = known_bases().find(syntax.text);
  if (syntax.kind != Syntax::Kind::call || found == known_bases().end()) return value(syntax);
  Variable variable = found->second(syntax, *this);
  variable.label = spell(syntax);
  return variable;
}

Variable Binder::value(const Syntax& syntax) {
  Variable variable;
  variable.label = variable.stem = plain_label(syntax);
  std::tie(variable.base, variable.power) = as_power(syntax);
  variable.argument = Expression(syntax, [&](const auto& name) { return input(name, true); });
  return variable;
}

Variable Binder::expand(const Syntax& argument, Expansion expansion) {
  Variable variable = value(argument);
  variable.power = 0;
  variable.expansion = std::move(expansion);
  return variable;
}

Variable Binder::category(const Syntax& column) {
  return {.label = column.text,
          .stem = column.text,
          .is_category = true,
          .input = input(column.text, false)};
}

Interval Binder::measure(const Syntax& call, const Syntax& argument) {
  basis_.measured[spell(call)] = value(argument).argument;
  return basis_.facts.ranges[spell(call)];
}

std::size_t Binder::input(const std::string& name, bool numeric) {
  if (numeric && is_text(name)) {
    refuse_formula(fmt::format("column '{}' holds text, where numbers are needed", printable(name)),
                   "text can only be a predictor, alone or in an interaction; declare a word "
                   "that means 'no value' with --missing");
  }
  const auto [entry, is_new] = indices_.emplace(name, basis_.inputs.size());
  if (is_new) basis_.inputs.push_back({name, numeric});
  if (numeric) basis_.inputs[entry->second].numeric = true;
  return entry->second;
}

bool Binder::is_text(const std::string& name) const {
  const auto type = basis_.facts.types.find(name);
  return type != basis_.facts.types.end() && type->second == io::ColumnType::text;
}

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

}  // namespace suitei::regression::detail
