#include "regression/bases/binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "regression/bases/levels.h"
#include "suitei/limits.h"
#include "suitei/regression/warning.h"

// Each basis: its name in a formula, and the function, in a file of its own, that binds it.
#define SUITEI_BASES(BASIS)       \
  BASIS("factor", bind_factor)    \
  BASIS("as.factor", bind_factor) \
  BASIS("C", bind_factor)         \
  BASIS("cut", bind_cut)          \
  BASIS("ifelse", bind_ifelse)    \
  BASIS("fourier", bind_fourier)  \
  BASIS("poly", bind_poly)        \
  BASIS("rbf", bind_rbf)          \
  BASIS("s", bind_smooth)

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

bool calls_scale(const Syntax& node) {
  return node.is_call("scale") || std::ranges::any_of(node.operands, calls_scale);
}

}  // namespace

Variable Binder::predictor(const Syntax& syntax) {
  if (type_of(syntax) == io::ColumnType::text) return category(syntax);
  const auto found = known_bases().find(syntax.text);
  const bool is_basis = syntax.kind == Syntax::Kind::call && found != known_bases().end();
  Variable variable = is_basis ? found->second(syntax, *this) : value(syntax);
  variable.label = plain_label(syntax);
  if (variable.classify) variable.stem = variable.label;
  variable.is_logical = is_logical(syntax) && !basis_.facts.truth_values_are_numbers;
  // A truth value that the data spells out is named like a category.
  if (const auto& words = basis_.facts.column(variable.stem).levels;
      variable.is_logical && words.size() == 2) {
    variable.name = fmt::format("{}[{}]", variable.stem, words[1]);
  }
  return variable;
}

Variable Binder::value(const Syntax& syntax) {
  Variable variable;
  variable.label = variable.stem = plain_label(syntax);
  std::tie(variable.base, variable.power) = as_power(syntax);
  variable.argument =
      Expression(resolve(syntax), [&](const auto& name) { return input(name, true); });
  return variable;
}

Variable Binder::outcome(const Syntax& column, std::vector<std::string> values) {
  values.resize(2);
  Variable variable = value(derive(column, {.name = column.text, .levels = std::move(values)}));
  variable.label = variable.stem = column.text;
  return variable;
}

Variable Binder::expand(const Syntax& argument, Expansion expansion) {
  Variable variable = value(argument);
  variable.power = 0;
  variable.expansion = std::move(expansion);
  return variable;
}

Variable Binder::category(const Syntax& argument) {
  if (argument.kind != Syntax::Kind::name) {
    Variable variable = value(argument);
    variable.power = 0;
    variable.is_category = variable.declared = true;
    if (is_logical(argument)) {
      variable.order = {"FALSE", "TRUE"};
      variable.classify = [](double truth) { return truth != 0 ? 1 : 0; };
    }
    return variable;
  }
  const io::ColumnSketch& column = basis_.facts.column(argument.text);
  return {
      .label = argument.text,
      .stem = argument.text,
      .is_category = true,
      .input = input(argument.text, false),
      .order = column.type == io::ColumnType::text ? column.levels : std::vector<std::string>()};
}

Variable Binder::classify(const Syntax& argument, std::vector<std::string> levels,
                          std::function<std::ptrdiff_t(double)> index_of) {
  Variable variable = category({.kind = Syntax::Kind::group, .operands = {argument}});
  variable.order = std::move(levels);
  variable.classify = std::move(index_of);
  return variable;
}

Variable Binder::both_truth_values(Variable logical) const {
  std::vector<std::string> words = basis_.facts.column(logical.stem).levels;
  if (words.size() != 2) words = {"FALSE", "TRUE"};
  const auto name = [words, stem = logical.stem](std::size_t index) {
    return fmt::format("{}[{}]", stem, words[index]);
  };
  const auto write = [](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    std::transform(x.high, x.high + rows, block.plain(first),
                   [](double truth) { return 1 - truth; });
    std::copy_n(x.high, rows, block.plain(first + 1));
  };
  logical.power = 0;
  logical.expansion = {2, name, write};
  return logical;
}

Variable Binder::indicators(const Variable& category, bool with_reference) {
  std::vector<std::string> levels = basis_.facts.group_levels[category.stem];
  if (category.reference) {
    const auto found =
        std::ranges::find(levels, level_value(level_name(*category.reference)), level_value);
    if (found != levels.end()) std::rotate(levels.begin(), found, found + 1);
  }
  const std::size_t skipped = with_reference || levels.empty() ? 0 : 1;
  const auto name = [=, stem = category.stem](std::size_t index) {
    return fmt::format("{}[{}]", stem, levels[index + skipped]);
  };
  const std::size_t count = levels.size() - skipped;
  const auto write = [=](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    for (std::size_t column = 0; column < count; ++column) {
      std::transform(x.high, x.high + rows, block.plain(first + column), [&](double index) {
        return !std::isfinite(index)                            ? index
               : index == static_cast<double>(column + skipped) ? 1
                                                                : 0;
      });
    }
  };
  const Syntax source{.kind = Syntax::Kind::name, .text = category.label};
  Variable variable = expand(
      levels.empty() ? number_syntax(0) : derive(source, {.name = category.stem, .levels = levels}),
      {count, name, write});
  variable.label = category.label;
  variable.stem = category.stem;
  return variable;
}

Knots Binder::knots(const Syntax& call, std::size_t count) {
  DataFacts& facts = basis_.facts;
  const std::string label = spell(call);
  if (facts.samples[label].size() > 0 && !facts.knots.contains(label))
    facts.place_knots(label, count);
  return facts.knots.contains(label) ? facts.knots[label] : even_knots(count);
}

Interval Binder::measure(const Syntax& call, const Syntax& argument) {
  if (calls_scale(argument)) {
    refuse_formula(
        fmt::format("{} cannot measure what scale() has yet to measure", printable(spell(call))),
        "leave out the inner scale()");
  }
  basis_.measured[spell(call)] = value(argument).argument;
  return basis_.facts.ranges[spell(call)];
}

Interval Binder::range(const Syntax& call, const Syntax& argument, const Syntax* from,
                       const Syntax* to) {
  if (from == nullptr && to == nullptr) return measure(call, argument);
  Interval given;
  if (from != nullptr && to != nullptr)
    given = {constant_value(*from, "from"), constant_value(*to, "to")};
  if (given.from >= given.to)
    refuse_formula(
        fmt::format("{}() needs both ends of its range, the lower first, or neither", call.text));
  return given;
}

std::size_t Binder::input(const std::string& name, bool numeric) {
  const io::ColumnSketch& column = basis_.facts.column(name);
  if (numeric && column.type == io::ColumnType::text) {
    refuse_formula(fmt::format("column '{}' holds text, where numbers are needed", printable(name)),
                   "text can be a predictor, or be compared as in I(shop == \"Osaka\"); declare a "
                   "word that means 'no value' with --missing");
  }
  const auto [entry, is_new] = indices_.emplace(name, basis_.inputs.size());
  if (is_new) basis_.inputs.push_back({name, false, column.type});
  Input& input = basis_.inputs[entry->second];
  if (!numeric || input.numeric || input.is_derived()) return entry->second;
  input.numeric = true;
  if (column.has_compact_dates) {
    warn(warning::dates_as_numbers(
        fmt::format("column '{}' is read as numbers, but they look like dates; for days, write "
                    "as.Date({}, \"%Y%m%d\")",
                    printable(name), printable(quote_name(name)))));
  }
  return entry->second;
}

Syntax Binder::derive(const Syntax& source, Input input) {
  // No column's name holds a line end at its start.
  const std::string name = '\n' + spell(source);
  input.type = basis_.facts.column(input.name).type;
  if (indices_.emplace(name, basis_.inputs.size()).second)
    basis_.inputs.push_back(std::move(input));
  return {.kind = Syntax::Kind::name, .text = name};
}

io::ColumnType Binder::type_of(const Syntax& syntax) const {
  if (syntax.is_call("as.Date") || syntax.is_call("days")) return io::ColumnType::days;
  return syntax.kind == Syntax::Kind::name ? basis_.facts.column(syntax.text).type
                                           : io::ColumnType::unknown;
}

double Binder::unit_of(const Syntax& syntax) const { return io::seconds_in_unit(type_of(syntax)); }

bool Binder::is_logical(const Syntax& syntax) const {
  if (syntax.kind == Syntax::Kind::chain)
    return syntax.operators[0].find_first_of("<>=&|") != std::string::npos;
  if (syntax.is_call("I") || syntax.kind == Syntax::Kind::group)
    return is_logical(syntax.operands[0]);
  if (syntax.is_call("ifelse"))
    return is_logical(syntax.operands[1]) && is_logical(syntax.operands[2]);
  return syntax.is_call("!") || syntax.is_truth_value() ||
         type_of(syntax) == io::ColumnType::logical;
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
