#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "regression/statistics/accumulate.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

bool has_dot(const Syntax& node) {
  return node.kind == Syntax::Kind::dot || std::ranges::any_of(node.operands, has_dot);
}

DataFacts read_facts(const Source& source, const Formula& formula) {
  const FormulaSyntax syntax = parse_formula(formula.text);
  std::vector<std::string> excluded = {formula.frequency_weights, formula.precision_weights};
  collect_names(syntax.responses, excluded);

  DataFacts facts;
  // The dot spells a column as the formula does, so that `. - x` removes a column headed X.
  std::vector<std::string> names = source.names();
  for (const std::string& name : named_columns(formula)) {
    const std::size_t column = source.index_of(name);
    names[column] = name;
    facts.types[name] = source.type_of(column);
  }
  if (!has_dot(syntax.predictors)) return facts;
  for (std::size_t column = 0; column < names.size(); ++column) {
    // R and pandas write row labels under an empty name.
    const std::string& name = names[column];
    if (name.empty() || std::ranges::find(excluded, name) != excluded.end()) continue;
    facts.dot_columns.push_back(name);
    facts.types[name] = source.type_of(column);
  }
  return facts;
}

// Over the rows where the argument itself is finite.
void measure_ranges(const Basis& basis, Source& source, const RunOptions& run, DataFacts& facts) {
  const std::size_t slots = choose_slots(run);
  std::vector<std::map<std::string, Interval>> found(slots);
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    Expander expander(basis, leading_positions(basis, basis.inputs.size()), slice_rows);
    WideMatrix values(1, slice_rows);
    expander.begin(chunk);
    for (std::size_t first = 0; first < chunk.rows; first += slice_rows) {
      expander.load(first, std::min(slice_rows, chunk.rows - first));
      for (const auto& [label, argument] : basis.measured) {
        argument.evaluate(expander.inputs(), expander.count(), values[0]);
        Interval& range = found[slot][label];
        for (const double value : std::span(values.high[0], expander.count())) {
          if (std::isfinite(value)) range.cover({value, value});
        }
      }
    }
  };
  source.scan({basis.inputs, slots, visit}, run);
  for (const auto& ranges : found) {
    for (const auto& [label, range] : ranges) facts.ranges[label].cover(range);
  }
}

}  // namespace

SharedBasis plan_basis(const Data& data, Source& source, const Formula& formula,
                       const RunOptions& run) {
  auto basis = std::make_shared<const Basis>(formula, read_facts(source, formula));
  DataFacts facts = basis->facts;
  if (facts.ranges.empty()) return basis;
  if (!is_repeatable(data)) {
    refuse_formula(
        fmt::format("{} needs a first pass to find its range, which a pipe does not allow",
                    printable(facts.ranges.begin()->first)),
        "give the range, as in rbf(x, 10, 0, 100), or read from a file");
  }
  measure_ranges(*basis, source, run, facts);
  return std::make_shared<const Basis>(formula, std::move(facts));
}

SharedInputs::SharedInputs(std::span<const SharedBasis> bases) {
  std::map<std::string, std::size_t> indices;
  for (const SharedBasis& basis : bases) {
    auto& positions = positions_.emplace_back();
    for (const Input& input : basis->inputs) {
      const auto [entry, is_new] = indices.emplace(input.name, inputs_.size());
      if (is_new) inputs_.push_back(input);
      if (input.numeric) inputs_[entry->second].numeric = true;
      positions.emplace_back(entry->second);
    }
  }
  for (const auto& positions : positions_) {
    const std::set<std::optional<std::size_t>> own(positions.begin(), positions.end());
    auto& others = others_.emplace_back();
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      if (!own.contains(input)) others.push_back(input);
    }
  }
}

bool SharedInputs::lacks_other_input(std::size_t basis, const Chunk& chunk, std::size_t row) const {
  return std::ranges::any_of(others_[basis], [&](std::size_t input) {
    const ColumnView& column = chunk.columns[input];
    return column.is_numeric() ? std::isnan(column.number(row)) : column.text[row].empty();
  });
}

}  // namespace suitei::regression::detail
