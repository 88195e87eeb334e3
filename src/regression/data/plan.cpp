#include "regression/data/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "base/text.h"
#include "regression/data/expander.h"
#include "suitei/error.h"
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

// Gets a term's label and the finite values of its argument in some rows.
using ArgumentVisitor = std::function<void(const std::string&, std::span<const double>)>;

void for_each_argument(const Basis& basis, Expander& expander, const Chunk& chunk,
                       const ArgumentVisitor& visit) {
  WideMatrix values(1, slice_rows);
  expander.begin(chunk);
  for (std::size_t first = 0; first < chunk.rows; first += slice_rows) {
    expander.load(first, std::min(slice_rows, chunk.rows - first));
    for (const auto& [label, argument] : basis.measured) {
      argument.evaluate(expander.inputs(), expander.count(), values[0]);
      double* const all = values.high[0];
      visit(label, {all, std::remove_if(all, all + expander.count(),
                                        [](double value) { return !std::isfinite(value); })});
    }
  }
}

Expander expander_for(const Basis& basis) {
  return {basis, leading_positions(basis, basis.inputs.size()), slice_rows};
}

// Fills in what the basis has asked for by leaving an empty entry in its facts.
DataFacts first_pass(const Basis& basis, Source& source, const RunOptions& run) {
  DataFacts facts = basis.facts;
  std::vector<DataFacts> found(choose_slots(run));
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    DataFacts& own = found[slot];
    Expander expander = expander_for(basis);
    for_each_argument(basis, expander, chunk, [&](const std::string& label, auto values) {
      Interval& range = own.ranges[label];
      Moments* sums = basis.facts.moments.contains(label) ? &own.moments[label] : nullptr;
      DistinctSample* sample = basis.facts.samples.contains(label) ? &own.samples[label] : nullptr;
      for (const double value : values) {
        range.cover({value, value});
        if (sums != nullptr) sums->merge({1, value});
        if (sample != nullptr) sample->add(value);
      }
    });
    for (std::size_t index = 0; index < basis.variables.size(); ++index) {
      const Variable& variable = basis.variables[index];
      if (variable.input && basis.facts.group_levels.contains(variable.stem))
        own.group_levels[variable.stem] = expander.met_levels()[index];
    }
  };
  // In the order of the rows, so that the threads do not show in the last digits.
  const auto collect = [&](std::size_t slot) { facts.merge(std::exchange(found[slot], {})); };
  source.scan({basis.inputs, found.size(), visit, collect}, run);
  return facts;
}

// The first two values of a response that is text. A third is refused when the rows are read.
std::vector<std::string> first_outcomes(Source& source, const std::string& name,
                                        const RunOptions& run) {
  struct Found : std::exception {};
  std::vector<std::string> values;
  const auto visit = [&](std::size_t /*slot*/, const Chunk& chunk) {
    for (std::size_t row = 0; row < chunk.rows; ++row) {
      const std::string_view word = chunk.columns[0].text[row];
      if (word.empty() || (!values.empty() && word == values[0])) continue;
      if (std::string value = level_name(word); values.empty() || value != values[0])
        values.push_back(std::move(value));
      if (values.size() == 2) throw Found();
    }
  };
  try {
    source.scan({{{name}}, 1, visit}, run);
  } catch (const Found&) {
    return values;
  }
  return values;
}

// How many values there are, and how many of them are outside a range, or far outside it.
struct RangeCounts {
  double all = 0;
  double outside = 0;
  double far = 0;

  void add(Interval range, std::span<const double> values) {
    for (const double value : values) {
      const double distance = std::max(range.from - value, value - range.to);
      ++all;
      outside += distance > 0 ? 1 : 0;
      far += distance > (range.to - range.from) / 10 ? 1 : 0;
    }
  }
};

// A pipe has been read, and has left only the range of each column. If that barely overlaps the
// measured one, its two ends stand for the rows.
std::map<std::string, RangeCounts> count_from_ends(const Basis& basis,
                                                   std::span<const Interval> input_ranges) {
  std::map<std::string, RangeCounts> counts;
  for (const auto& [label, argument] : basis.measured) {
    const std::optional<std::size_t> input = argument.bare_input();
    if (!input || *input >= input_ranges.size() || basis.facts.moments.contains(label)) continue;
    const Interval range = basis.facts.ranges.at(label);
    const Interval rows = input_ranges[*input];
    const double overlap = std::min(range.to, rows.to) - std::max(range.from, rows.from);
    if (!rows.empty() && overlap < (range.to - range.from) / 10)
      counts[label].add(range, std::array{rows.from, rows.to});
  }
  return counts;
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
  const bool is_gaussian = basis.family == Family::gaussian;
  const std::string response = basis.responses[0].label;
  const bool is_text = !is_gaussian && basis.facts.column(response).type == io::ColumnType::text;
  if (!is_gaussian && !is_repeatable(data) && (is_text || basis.facts.needs_first_pass()))
    source.spool();
  if (is_text) {
    basis.facts.outcomes = first_outcomes(source, response, run);
    basis = Basis(formula, basis.facts);
  }
  if (!basis.facts.needs_first_pass()) return std::make_shared<const Basis>(std::move(basis));
  if (is_repeatable(data) || !is_gaussian)
    return std::make_shared<const Basis>(formula, first_pass(basis, source, run));
  if (basis.measured.empty()) {
    refuse_formula(
        "a category before the bar of a group term needs a first pass to find its "
        "levels, which a pipe does not allow",
        "read from a file, or name each level, as in (I(arm == \"b\") | subject)");
  }
  refuse_formula(fmt::format("{} needs a first pass to find its range, which a pipe does not allow",
                             printable(basis.measured.begin()->first)),
                 "give the range, as in rbf(x, 10, 0, 100), or read from a file");
}

// Rows in a random order leave the range seldom, or by little. Sorted ones do both.
std::vector<Warning> check_ranges(const Data& data, Source& source, const Basis& basis,
                                  std::span<const Interval> input_ranges, const RunOptions& run) {
  if (basis.measured.empty()) return {};
  std::map<std::string, RangeCounts> counts;
  const auto visit = [&](std::size_t /*slot*/, const Chunk& chunk) {
    Expander expander = expander_for(basis);
    for_each_argument(basis, expander, chunk, [&](const std::string& label, auto values) {
      if (!basis.facts.moments.contains(label))
        counts[label].add(basis.facts.ranges.at(label), values);
    });
  };
  if (is_repeatable(data)) {
    source.scan({basis.inputs, 1, visit}, run);
  } else {
    counts = count_from_ends(basis, input_ranges);
  }

  std::vector<Warning> warnings;
  for (const auto& [label, count] : counts) {
    const Interval range = basis.facts.ranges.at(label);
    const std::string fact = fmt::format("{} keeps the range of the first rows, {:.6g} to {:.6g}",
                                         printable(label), range.from, range.to);
    const std::string hint = "give its range or breaks in the formula, or fit all the rows at once";
    if (count.far > count.all / 3)
      throw InputError(fact + ", and over a third of these rows are far outside it", hint);
    // A curve goes on smoothly past its range, but cut() has no interval there.
    if (label.starts_with("cut(") ? count.outside > 0 : count.far > count.all / 10) {
      warnings.push_back(
          warning::first_batch(fmt::format("{}, which some later ones leave; {}", fact, hint)));
    }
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
  other.knots = facts.knots;
  other.group_levels = facts.group_levels;
  other.outcomes = facts.outcomes;
  auto merged = std::make_shared<const Basis>(ours.formula, std::move(facts));
  merged->check_same_terms(Basis(theirs.formula, std::move(other)));
  return merged;
}

}  // namespace suitei::regression::detail
