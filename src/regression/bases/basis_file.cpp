#include "regression/bases/basis_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

namespace suitei::regression::detail {
namespace {

using io::ColumnType;

constexpr std::array<std::pair<ColumnType, const char*>, 5> type_lists = {
    {{ColumnType::text, "text_columns"},
     {ColumnType::number, "number_columns"},
     {ColumnType::logical, "logical_columns"},
     {ColumnType::days, "day_columns"},
     {ColumnType::seconds, "second_columns"}}};

constexpr std::array<std::pair<bool DataFacts::*, const char*>, 4> conventions = {
    {{&DataFacts::truth_values_are_numbers, "truth_values_are_numbers"},
     {&DataFacts::levels_are_numbers, "levels_are_numbers"},
     {&DataFacts::group_truth_values_are_numbers, "group_truth_values_are_numbers"},
     {&DataFacts::smooths_are_plain_terms, "smooths_are_plain_terms"}}};

std::vector<double> read_knot_list(const io::Container& file, const std::string& name) {
  const auto knots = file.array<double>(name);
  const auto fails_to_rise = [](double left, double right) { return !(left < right); };
  file.require(knots.size() >= 3 && knots.size() <= 1000 && knots.front() == 0 &&
                   knots.back() == 1 &&
                   std::ranges::adjacent_find(knots, fails_to_rise) == knots.end(),
               name);
  return {knots.begin(), knots.end()};
}

Knots read_knots(const io::Container& file, std::size_t index) {
  Knots knots{read_knot_list(file, fmt::format("knots.{}", index))};
  const std::string name = fmt::format("log_knots.{}", index);
  if (!file.has(name)) return knots;
  knots.logarithmic = read_knot_list(file, name);
  knots.centre = file.number(name + ".centre");
  knots.width = file.number(name + ".width");
  file.require(knots.logarithmic.size() == knots.plain.size() && knots.width > 0, name);
  return knots;
}

// For each range in turn, the size of its sample and then the values.
void read_samples(const io::Container& file, DataFacts& facts) {
  std::span<const double> rest = file.array<double>("samples");
  for (const auto& [label, range] : facts.ranges) {
    file.require(!rest.empty() && rest[0] >= 0 && rest[0] < static_cast<double>(rest.size()),
                 "samples");
    const auto size = static_cast<std::size_t>(rest[0]);
    for (const double value : rest.subspan(1, size)) {
      file.require(std::isfinite(value), "samples");
      facts.samples[label].add(value);
    }
    rest = rest.subspan(1 + size);
  }
}

}  // namespace

void write_basis(io::ContainerWriter& file, const Basis& basis, std::vector<double>& numbers) {
  const DataFacts& facts = basis.facts;
  file.set("formula", basis.formula.text);
  file.add_strings("weight_columns",
                   std::vector{basis.formula.frequency_weights, basis.formula.precision_weights});
  file.set("family", basis.formula.family ? suitei::to_string(*basis.formula.family) : "");
  if (!facts.outcomes.empty()) file.add_strings("outcomes", facts.outcomes);
  file.add_strings("dot_columns", facts.dot_columns);
  file.add_strings("features", facts.features);
  for (const auto& [holds, key] : conventions) {
    if (facts.*holds) file.set(key, 1);
  }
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
  labels.clear();
  for (const auto& [label, knots] : facts.knots) {
    file.add(fmt::format("knots.{}", labels.size()), knots.plain);
    const std::string name = fmt::format("log_knots.{}", labels.size());
    labels.push_back(label);
    if (knots.logarithmic.empty()) continue;
    file.add(name, knots.logarithmic);
    file.set(name + ".centre", knots.centre);
    file.set(name + ".width", knots.width);
  }
  file.add_strings("knot_labels", labels);
  labels.clear();
  for (const auto& [column, levels] : facts.group_levels) {
    file.add_strings(fmt::format("group_levels.{}", labels.size()), levels);
    labels.push_back(column);
  }
  file.add_strings("group_level_columns", labels);
}

void write_samples(io::ContainerWriter& file, const DataFacts& facts,
                   std::vector<double>& numbers) {
  for (const auto& [label, range] : facts.ranges) {
    const auto sample = facts.samples.find(label);
    const auto values =
        sample == facts.samples.end() ? std::vector<double>() : sample->second.sorted();
    numbers.push_back(static_cast<double>(values.size()));
    numbers.insert(numbers.end(), values.begin(), values.end());
  }
  file.add("samples", numbers);
}

Formula read_formula(const io::Container& file) {
  Formula formula(file.text("formula"));
  const std::vector<std::string> weights = file.strings("weight_columns");
  file.require(weights.size() == 2, "weight_columns");
  formula.frequency_weights = weights[0];
  formula.precision_weights = weights[1];
  const std::string family = file.has("family") ? file.text("family") : "gaussian";
  if (family.empty()) return formula;
  const Names names = names_of(Family{});
  file.require(std::ranges::count(names, family) > 0, "family");
  formula.family = from_string<Family>("family", family);
  return formula;
}

DataFacts read_facts(const io::Container& file) {
  const auto listed = [&](const std::string& name) {
    return file.has(name) ? file.strings(name) : std::vector<std::string>();
  };

  DataFacts facts;
  for (const auto& [holds, key] : conventions) facts.*holds = file.has(key);
  facts.features = listed("features");
  facts.outcomes = listed("outcomes");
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
  for (std::size_t index = 0; const std::string& label : listed("knot_labels"))
    facts.knots[label] = read_knots(file, index++);
  if (file.has("samples")) read_samples(file, facts);
  for (std::size_t index = 0; const std::string& column : listed("group_level_columns"))
    facts.group_levels[column] = file.strings(fmt::format("group_levels.{}", index++));
  return facts;
}

}  // namespace suitei::regression::detail
