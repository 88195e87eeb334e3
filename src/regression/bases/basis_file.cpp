#include "regression/bases/basis_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

namespace suitei::regression::detail {
namespace {

using io::ColumnType;

// Version 1 has the first two lists only, and counts the other types among the numbers.
constexpr std::array<std::pair<ColumnType, const char*>, 5> type_lists = {
    {{ColumnType::text, "text_columns"},
     {ColumnType::number, "number_columns"},
     {ColumnType::logical, "logical_columns"},
     {ColumnType::days, "day_columns"},
     {ColumnType::seconds, "second_columns"}}};

// What version 1 has no word for, or reads otherwise: an intercept inside an interaction.
bool is_newer_syntax(const Syntax& node, bool is_term, bool in_interaction) {
  static const std::set<std::string_view> functions = {
      "I",   "abs",  "sqrt",  "exp",    "log",       "log2", "log10", "log1p", "sin",    "cos",
      "tan", "tanh", "cbind", "factor", "as.factor", "C",    "poly",  "rbf",   "fourier"};
  if (node.kind == Syntax::Kind::number) return in_interaction || node.is_truth_value();
  if (node.kind == Syntax::Kind::call && !functions.contains(node.text)) return true;
  is_term = is_term && node.kind != Syntax::Kind::call;
  const std::string operators =
      std::accumulate(node.operators.begin(), node.operators.end(), std::string());
  if (operators.find_first_of("&|") != std::string::npos) return true;
  in_interaction =
      is_term && (in_interaction || operators.find_first_of(":/") != std::string::npos);
  return std::ranges::any_of(node.operands, [&](const Syntax& operand) {
    if (operand.kind == Syntax::Kind::string) return node.kind != Syntax::Kind::call;
    return operand.keyword != "raw" && is_newer_syntax(operand, is_term, in_interaction);
  });
}

bool suits_version_1(const Basis& basis) {
  if (basis.facts.is_from_first_release) return true;
  const FormulaSyntax syntax = parse_formula(basis.formula.text);
  const auto is_plain_input = [&](const Input& input) {
    const io::ColumnSketch& column = basis.facts.column(input.name);
    return column.levels.empty() && io::seconds_in_unit(column.type) == 0;
  };
  const auto is_new = [](const Variable& variable) {
    return variable.is_computed() || (variable.is_logical && variable.expansion);
  };
  return !is_newer_syntax(syntax.responses, false, false) &&
         !is_newer_syntax(syntax.predictors, true, false) &&
         std::ranges::all_of(basis.inputs, is_plain_input) &&
         std::ranges::none_of(basis.variables, is_new) &&
         basis.features() == basis.predictors_in_default_order();
}

}  // namespace

void write_basis(io::ContainerWriter& file, const Basis& basis, std::vector<double>& numbers) {
  const DataFacts& facts = basis.facts;
  if (!suits_version_1(basis)) file.require_version(2);
  file.set("formula", basis.formula.text);
  file.add_strings("weight_columns",
                   std::vector{basis.formula.frequency_weights, basis.formula.precision_weights});
  file.add_strings("dot_columns", facts.dot_columns);
  if (!facts.is_from_first_release) file.add_strings("features", facts.features);
  for (const auto& [type, list] : type_lists) {
    std::vector<std::string> names;
    for (const auto& [name, column] : facts.columns) {
      if (column.type != type) continue;
      if (!column.levels.empty()) {
        file.add_strings(fmt::format("{}.{}", list, names.size()), column.levels);
      }
      names.push_back(name);
    }
    file.add_strings(list, names);
  }
  std::vector<std::string> labels;
  for (const auto& [label, range] : facts.ranges) {
    labels.push_back(label);
    numbers.insert(numbers.end(), {range.from, range.to});
  }
  file.add_strings("range_labels", labels);
  labels.clear();
  for (const auto& [label, sums] : facts.moments) {
    labels.push_back(label);
    numbers.insert(numbers.end(), {sums.count, sums.mean, sums.squares});
  }
  file.add_strings("moment_labels", labels);
  file.add("ranges", numbers);
}

std::shared_ptr<const Basis> read_basis(const io::Container& file) {
  Formula formula(file.text("formula"));
  const std::vector<std::string> weights = file.strings("weight_columns");
  file.require(weights.size() == 2, "weight_columns");
  formula.frequency_weights = weights[0];
  formula.precision_weights = weights[1];
  const auto listed = [&](const std::string& name) {
    return file.has(name) ? file.strings(name) : std::vector<std::string>();
  };

  DataFacts facts;
  facts.is_from_first_release = !file.has("features");
  facts.features = listed("features");
  facts.dot_columns = file.strings("dot_columns");
  for (const auto& names : {facts.dot_columns, named_columns(formula)}) {
    for (const std::string& name : names) facts.columns[name] = {};
  }
  for (const auto& [type, list] : type_lists) {
    for (std::size_t index = 0; const std::string& name : listed(list)) {
      const auto levels = listed(fmt::format("{}.{}", list, index++));
      file.require(type != ColumnType::logical || levels.empty() || levels.size() == 2, list);
      facts.columns[name] = {type, levels};
    }
  }
  const std::vector<std::string> ranges = file.strings("range_labels");
  const std::vector<std::string> moments = listed("moment_labels");
  const auto numbers = file.array<double>("ranges");
  file.require(numbers.size() == 2 * ranges.size() + 3 * moments.size(), "ranges");
  auto next = numbers.begin();
  for (const std::string& label : ranges) facts.ranges[label] = {*next++, *next++};
  for (const std::string& label : moments) facts.moments[label] = {*next++, *next++, *next++};
  return std::make_shared<const Basis>(std::move(formula), std::move(facts));
}

bool are_plain(const Levels& levels) {
  return std::ranges::all_of(
      levels, [](const auto& names) { return std::ranges::equal(names, names, {}, plain_level); });
}

}  // namespace suitei::regression::detail
