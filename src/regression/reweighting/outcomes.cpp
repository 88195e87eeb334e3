#include "regression/reweighting/outcomes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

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

struct Fault {
  /// What the response must be; empty if it is.
  std::string_view requirement;
  std::string_view hint = "correct the row, or mark the value as missing";
};

Fault find_fault(const Likelihood& likelihood, double y, double failures, bool is_pair,
                 bool are_whole) {
  if (!std::isfinite(y + failures)) return {"finite"};
  if (is_pair && (y < 0 || failures < 0)) return {"two counts, of successes and failures"};
  if (!is_pair && !likelihood.requirement(y).empty()) return {likelihood.requirement(y)};
  if (!are_whole || !(has_fraction(y) || has_fraction(failures))) return {};
  return {is_pair ? "whole numbers" : "a whole number",
          likelihood.link == Link::logit
              ? "give counts as cbind(successes, failures), or the trials as precision weights; "
                "with robust errors, any proportion will do"
              : "for a rate, give the count and offset(log(exposure)); with robust errors, any "
                "amount will do"};
}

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
    if (std::isinf(y) && !basis.outcomes.empty()) {
      chunk.refuse(rows.chunk_row(row),
                   fmt::format("{} has a third class, beside '{}' and '{}'", label,
                               printable(basis.outcomes.front()), printable(basis.outcomes.back())),
                   fmt::format("a response of text must have two; for one against the rest, write "
                               "I({} == \"{}\") with the family binomial",
                               label, printable(basis.outcomes.back())));
    }
    const auto [requirement, hint] =
        find_fault(likelihood, y, other, basis.failures.has_value(), are_whole);
    if (!requirement.empty()) {
      chunk.refuse(
          rows.chunk_row(row),
          fmt::format("{} is {}, but under the family {} it must be {}", label,
                      basis.failures ? fmt::format("{} and {}", y, other) : fmt::format("{}", y),
                      likelihood.name, requirement),
          hint);
    }
    if (!basis.failures) continue;
    precision = y + other;
    y = precision > 0 ? y / precision : 0;
  }
  return outcomes;
}

}  // namespace suitei::regression::detail
