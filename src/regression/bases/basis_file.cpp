#include "regression/bases/basis_file.h"

#include <fmt/core.h>

#include <array>

namespace suitei::regression::detail {
namespace {

using io::ColumnType;

constexpr std::array<std::pair<ColumnType, const char*>, 5> type_lists = {
    {{ColumnType::text, "text_columns"},
     {ColumnType::number, "number_columns"},
     {ColumnType::logical, "logical_columns"},
     {ColumnType::days, "day_columns"},
     {ColumnType::seconds, "second_columns"}}};

}  // namespace

void write_basis(io::ContainerWriter& file, const Basis& basis, std::vector<double>& numbers) {
  const DataFacts& facts = basis.facts;
  file.set("formula", basis.formula.text);
  file.add_strings("weight_columns",
                   std::vector{basis.formula.frequency_weights, basis.formula.precision_weights});
  file.add_strings("dot_columns", facts.dot_columns);
  file.add_strings("features", facts.features);
  if (facts.truth_values_are_numbers) file.set("truth_values_are_numbers", 1);
  if (facts.levels_are_numbers) file.set("levels_are_numbers", 1);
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

Formula read_formula(const io::Container& file) {
  Formula formula(file.text("formula"));
  const std::vector<std::string> weights = file.strings("weight_columns");
  file.require(weights.size() == 2, "weight_columns");
  formula.frequency_weights = weights[0];
  formula.precision_weights = weights[1];
  return formula;
}

DataFacts read_facts(const io::Container& file) {
  const auto listed = [&](const std::string& name) {
    return file.has(name) ? file.strings(name) : std::vector<std::string>();
  };

  DataFacts facts;
  facts.truth_values_are_numbers = file.has("truth_values_are_numbers");
  facts.levels_are_numbers = file.has("levels_are_numbers");
  facts.features = listed("features");
  facts.dot_columns = file.strings("dot_columns");
  for (const auto& names : {facts.dot_columns, named_columns(read_formula(file))}) {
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
  return facts;
}

}  // namespace suitei::regression::detail
