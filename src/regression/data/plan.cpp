#include "regression/data/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.h"
#include "regression/data/expander.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// `names` are those of the source, spelled as the formula spells them, so that `. - x` removes a
// column headed X.
DataFacts read_facts(Source& source, const Formula& formula, std::vector<std::string>& names) {
  const FormulaSyntax syntax = parse_formula(formula.text);
  std::vector<std::string> excluded = {formula.frequency_weights, formula.precision_weights};
  collect_names(syntax.responses, excluded);

  DataFacts facts;
  for (const std::string& name : named_columns(formula)) {
    const std::size_t column = source.index_of(name);
    names[column] = name;
    facts.columns[name] = source.sketch(column);
  }
  if (!has_dot(syntax.predictors)) return facts;
  for (std::size_t column = 0; column < names.size(); ++column) {
    // R and pandas write row labels under an empty name.
    const std::string& name = names[column];
    if (name.empty() || std::ranges::find(excluded, name) != excluded.end()) continue;
    facts.dot_columns.push_back(name);
    facts.columns[name] = source.sketch(column);
  }
  return facts;
}

// Over the rows where the argument itself is finite.
void measure_arguments(const Basis& basis, Source& source, const RunOptions& run,
                       DataFacts& facts) {
  std::vector<DataFacts> found(choose_slots(run));
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    Expander expander(basis, leading_positions(basis, basis.inputs.size()), slice_rows);
    WideMatrix values(1, slice_rows);
    expander.begin(chunk);
    for (std::size_t first = 0; first < chunk.rows; first += slice_rows) {
      expander.load(first, std::min(slice_rows, chunk.rows - first));
      for (const auto& [label, argument] : basis.measured) {
        argument.evaluate(expander.inputs(), expander.count(), values[0]);
        Interval& range = found[slot].ranges[label];
        Moments* sums = facts.moments.contains(label) ? &found[slot].moments[label] : nullptr;
        for (const double value : std::span(values.high[0], expander.count())) {
          if (!std::isfinite(value)) continue;
          range.cover({value, value});
          if (sums != nullptr) sums->merge({1, value});
        }
      }
    }
  };
  // In the order of the rows, so that the threads do not show in the last digits.
  const auto collect = [&](std::size_t slot) { facts.merge(std::exchange(found[slot], {})); };
  source.scan({basis.inputs, found.size(), visit, collect}, run);
}

}  // namespace

SharedBasis plan_basis(const Data& data, Source& source, const Formula& formula,
                       const RunOptions& run) {
  std::vector<std::string> names = source.names();
  Basis basis(formula, read_facts(source, formula, names));
  basis.facts.features = formula.features;
  if (formula.features.empty() && source.reader() == nullptr) {
    const std::vector<std::string> predictors = basis.predictors();
    const std::set used(predictors.begin(), predictors.end());
    std::erase_if(names, [&](const std::string& name) { return !used.contains(name); });
    if (names.size() == used.size()) basis.facts.features = std::move(names);
  }
  if (basis.measured.empty()) return std::make_shared<const Basis>(std::move(basis));
  if (!is_repeatable(data)) {
    refuse_formula(
        fmt::format("{} needs a first pass to find its range, which a pipe does not allow",
                    printable(basis.measured.begin()->first)),
        "give the range, as in rbf(x, 10, 0, 100), or read from a file");
  }
  DataFacts facts = basis.facts;
  measure_arguments(basis, source, run, facts);
  return std::make_shared<const Basis>(formula, std::move(facts));
}

std::vector<Warning> check_ranges(const Data& data, Source& source, const Basis& basis,
                                  const RunOptions& run) {
  std::vector<Warning> warnings;
  if (basis.measured.empty() || !is_repeatable(data)) return warnings;
  DataFacts facts = basis.facts;
  measure_arguments(basis, source, run, facts);
  for (const auto& [label, range] : basis.facts.ranges) {
    if (facts.moments.contains(label) || facts.ranges[label] == range) continue;
    warnings.push_back(warning::first_batch(fmt::format(
        "{} keeps the range of the first rows, {:.6g} to {:.6g}, which later ones leave; give its "
        "range or breaks in the formula, or fit all the rows at once",
        printable(label), range.from, range.to)));
  }
  return warnings;
}

SharedBasis merge_plans(const Basis& ours, const Basis& theirs) {
  DataFacts facts = ours.facts;
  facts.merge(theirs.facts);
  // Anything but text can be read as the merged type.
  DataFacts other = theirs.facts;
  for (auto& [name, column] : other.columns) {
    const bool is_text = facts.column(name).type == io::ColumnType::text;
    if (column.type == io::ColumnType::unknown ||
        (column.type == io::ColumnType::text) == is_text) {
      column = facts.column(name);
    }
  }
  other.ranges = facts.ranges;
  other.moments = facts.moments;
  auto merged = std::make_shared<const Basis>(ours.formula, std::move(facts));
  merged->check_same_terms(Basis(theirs.formula, std::move(other)));
  return merged;
}

}  // namespace suitei::regression::detail
