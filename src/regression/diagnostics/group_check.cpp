// A group term takes its effects to be unrelated to the plain terms. If they are related to x, the
// slope of x takes what the two share. That is tested as by Hausman (1978), in Mundlak's form: let
// z hold each row's level's mean of x, and ask whether z would get a weight of its own. With the
// columns X, their posterior precision A, their weights w and b = X'z, that weight would be
//
//   c = (z'y - b'w) / v,   with variance 1 / v times the noise's,   v = z'z - b' A^-1 b
//
// and w would move by -c A^-1 b.

#include "regression/diagnostics/group_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "base/text.h"
#include "linalg/kernels.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Shared among the terms that are tested.
constexpr double false_alarm_rate = 0.01;
// With fewer levels, plain ml's 95% interval between two arms holds under 92% of the time.
constexpr std::size_t least_ml_levels = 10;

// Each level's mean of a dense column, as a multiple of that level's intercept column.
std::vector<double> level_means(const Equations& equations, const GroupedTerm& group,
                                std::size_t intercept, std::size_t column) {
  const Pattern& pattern = equations.pattern;
  std::vector<double> means(pattern.size());
  for (std::size_t cell = 0; cell < group.cells; ++cell) {
    const std::size_t row = group.column(cell, intercept);
    const double weight = equations.high[pattern.starts[row]];
    const double sum = equations.high[pattern.starts[row + 1] - (pattern.size() - column)];
    means[row] = weight > 0 ? sum / weight : 0;
  }
  return means;
}

// The cross products of X z with every column, and last with the response.
std::vector<double> products_with(const Equations& equations, const std::vector<double>& z) {
  const Pattern& pattern = equations.pattern;
  std::vector<double> products(pattern.size());
  for (std::size_t row = 0; row < pattern.size(); ++row) {
    products[row] += equations.high[pattern.starts[row]] * z[row];
    for (std::size_t at = pattern.starts[row] + 1; at < pattern.starts[row + 1]; ++at) {
      products[pattern.columns[at]] += equations.high[at] * z[row];
      products[row] += equations.high[at] * z[pattern.columns[at]];
    }
  }
  return products;
}

// Whether c is beyond chance, and would move the column's weight by more than its standard error.
bool is_related(const SparsePosterior& posterior, const GroupedTerm& group, std::size_t intercept,
                std::uint32_t column) {
  const Equations& equations = posterior.system().equations();
  const std::size_t size = posterior.system().columns();
  const std::vector<double> z = level_means(equations, group, intercept, column);
  const std::vector<double> b = products_with(equations, z);
  SparseVector entries;
  for (std::uint32_t at = 0; at < size; ++at) entries.push_back({at, b[at]});

  const std::size_t mode = posterior.likeliest_component();
  const std::vector<double> moves = posterior.inverse(mode).inverse_times(entries);
  const double squares = dot(z.data(), b.data(), size);
  const double v = squares - dot(b.data(), moves.data(), size);
  // A term that is constant within the levels is its own z, and cannot be tested.
  if (!(v > 1e-7 * squares)) return false;
  const double c = (b[size] - dot(b.data(), posterior.column_means(mode).data(), size)) / v;
  const double noise = posterior.noise_variances[mode];
  const auto tests = static_cast<double>(posterior.design().flat);
  if (!(two_sided_p_value(c * std::sqrt(v / noise), HUGE_VAL) < false_alarm_rate / tests))
    return false;
  const Entry unit{column, 1};
  return std::pow(c * moves[column], 2) >
         noise * posterior.inverse(mode).inverse_times({&unit, 1})[column];
}

std::vector<std::string> related_terms(const Fitted& fitted, const SparsePosterior& posterior,
                                       const GroupedTerm& group) {
  const auto ones = std::ranges::find(group.numbers, fitted.statistics.totals().scheme->ones());
  if (ones == group.numbers.end()) return {};
  const BlockDesign& design = posterior.design();
  const std::vector<std::size_t>& columns = fitted.estimates.dense_columns;
  const std::size_t intercepts = fitted.estimates.centres.size() - columns.size();
  std::vector<std::string> names;
  for (std::size_t at = design.dense.size() - design.flat; at < design.dense.size(); ++at) {
    const std::size_t term = design.dense[at][0].index;
    if (term >= intercepts && is_related(posterior, group, ones - group.numbers.begin(),
                                         static_cast<std::uint32_t>(design.dense_first + at)))
      names.push_back(fitted.layout().column_name(columns[term - intercepts]));
  }
  return names;
}

}  // namespace

std::vector<Warning> check_groups(const Fitted& fitted) {
  std::vector<Warning> warnings;
  if (!fitted.estimates.design) return warnings;
  for (const GroupedTerm& group : fitted.estimates.design->grouped) {
    if (!group.group) continue;
    const std::string label = printable(fitted.layout().basis().groups[*group.group].label);
    if (fitted.options.estimate == Estimate::ml && !fitted.options.reml &&
        group.cells < least_ml_levels) {
      warnings.push_back(warning::few_groups(
          fmt::format("{} has only {} levels, so ml makes their sd too small, and the intervals "
                      "too narrow; use {}the default estimate",
                      label, group.cells, fitted.family ? "" : "--reml, or ")));
    }
    for (std::size_t response = 0; response < fitted.responses.size(); ++response) {
      const SparsePosterior* const posterior = fitted.estimates.sparse(response);
      if (posterior == nullptr) continue;
      const std::vector<std::string> names = related_terms(fitted, *posterior, group);
      if (names.empty()) continue;
      warnings.push_back(warning::related_groups(fmt::format(
          "the effects of {0} on {1} are related to {2}, whose coefficient takes a part of them; "
          "to control for {0}, make it a factor, or absorb it with | {0}",
          label, printable(fitted.responses[response]), list_names(names))));
    }
  }
  // Each effect of (t || g) is a term of its own.
  const auto repeats = std::ranges::unique(warnings, {}, &Warning::message);
  warnings.erase(repeats.begin(), repeats.end());
  return warnings;
}

}  // namespace suitei::regression::detail
