#include "regression/reweighting/outcomes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "base/text.h"

namespace suitei::regression::detail {
namespace {

WideMatrix column_values(const Variable& variable, const Expander& rows) {
  WideMatrix values(1, rows.count());
  if (const auto input = variable.argument.bare_input()) {
    std::copy_n(rows.inputs()[*input], rows.count(), values.high[0]);
  } else {
    variable.argument.evaluate(rows.inputs(), rows.count(), values[0]);
  }
  return values;
}

bool has_fraction(double count) { return std::abs(count - std::rint(count)) > 1e-6 * count; }

}  // namespace

std::vector<Outcome> read_outcomes(const Basis& basis, const Chunk& chunk, const Expander& rows,
                                   bool are_whole) {
  const Likelihood& likelihood = *likelihood_of(basis.family);
  const bool is_binomial = likelihood.link == Link::logit;
  are_whole = are_whole && likelihood.is_discrete && !basis.precision_input &&
              !(is_binomial && basis.frequency_input);
  const std::string label = printable(basis.responses[0].label);
  const WideMatrix first = column_values(basis.responses[0], rows);
  const WideMatrix failures = basis.failures ? column_values(*basis.failures, rows) : WideMatrix();
  std::vector<Outcome> outcomes(rows.count());
  for (std::size_t row = 0; row < rows.count(); ++row) {
    auto& [y, precision] = outcomes[row];
    y = first.high[0][row];
    const double other = basis.failures ? failures.high[0][row] : 0;
    if (basis.precision_input) precision = rows.input(*basis.precision_input, row);
    const bool is_absent = basis.frequency_input && rows.input(*basis.frequency_input, row) == 0;
    if (precision == 0 || is_absent ||
        (std::isnan(y + other) && rows.is_missing(row, basis.inputs.size()))) {
      y = NAN;
      continue;
    }
    const auto refuse = [&](std::string_view requirement, std::string_view hint = {}) {
      chunk.refuse(
          rows.chunk_row(row),
          fmt::format("{} is {}, but under the family {} it must be {}", label,
                      basis.failures ? fmt::format("{} and {}", y, other) : fmt::format("{}", y),
                      likelihood.name, requirement),
          hint.empty() ? "correct the row, or mark the value as missing" : hint);
    };
    if (std::isinf(y) && !basis.outcomes.empty()) {
      chunk.refuse(rows.chunk_row(row),
                   fmt::format("{} has a third class, beside '{}' and '{}'", label,
                               printable(basis.outcomes.front()), printable(basis.outcomes.back())),
                   fmt::format("a response of text must have two; for one against the rest, write "
                               "I({} == \"{}\") with the family binomial",
                               label, printable(basis.outcomes.back())));
    }
    if (!std::isfinite(y + other)) refuse("finite");
    if (basis.failures && (y < 0 || other < 0)) refuse("two counts, of successes and failures");
    if (!basis.failures && !likelihood.requirement(y).empty()) refuse(likelihood.requirement(y));
    if (are_whole && (has_fraction(y) || has_fraction(other))) {
      refuse(basis.failures ? "whole numbers" : "a whole number",
             is_binomial ? "give counts as cbind(successes, failures), or the trials as precision "
                           "weights; with robust errors, any proportion will do"
                         : "for a rate, give the count and offset(log(exposure)); with robust "
                           "errors, any amount will do");
    }
    if (!basis.failures) continue;
    precision = y + other;
    y = precision > 0 ? y / precision : 0;
  }
  return outcomes;
}

}  // namespace suitei::regression::detail
