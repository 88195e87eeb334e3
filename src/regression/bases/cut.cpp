// cut(x, breaks, labels, include.lowest, right): the interval that x falls in, as a category.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "regression/bases/binder.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {
namespace {

std::span<const Syntax> listed(const Syntax& syntax) {
  return syntax.is_call("c") ? std::span(syntax.operands) : std::span(&syntax, 1);
}

double break_value(const Syntax& syntax) {
  const std::string text = spell(syntax);
  if (text == "Inf" || text == "-Inf") return text == "Inf" ? HUGE_VAL : -HUGE_VAL;
  return constant_value(syntax, "a break");
}

// As in R, the ends move out by a thousandth of the range.
std::vector<double> even_breaks(Interval range, std::size_t count) {
  if (range.empty()) range = {0, 1};
  const double length = range.to - range.from;
  if (length == 0) refuse_formula("cut() cannot divide a constant into intervals");
  std::vector<double> breaks;
  for (std::size_t at = 0; at <= count; ++at) {
    breaks.push_back(range.from + static_cast<double>(at) * (length / static_cast<double>(count)));
  }
  breaks.front() = range.from - length / 1000;
  breaks.back() = range.to + length / 1000;
  return breaks;
}

// With three digits, or as many as tell the breaks apart.
std::vector<std::string> interval_names(const std::vector<double>& breaks, bool right,
                                        bool closed) {
  std::vector<std::string> ends(breaks.size());
  for (int digits = 3; digits <= 17 && std::ranges::adjacent_find(ends) != ends.end(); ++digits) {
    std::ranges::transform(breaks, ends.begin(), [&](double value) -> std::string {
      if (std::isinf(value)) return value < 0 ? "-Inf" : "Inf";
      return fmt::format("{:.{}g}", value + 0.0, digits);
    });
  }
  std::vector<std::string> names;
  for (std::size_t at = 1; at < ends.size(); ++at) {
    names.push_back((right ? "(" : "[") + ends[at - 1] + "," + ends[at] + (right ? "]" : ")"));
  }
  if (closed) (right ? names.front().front() : names.back().back()) = right ? '[' : ']';
  return names;
}

}  // namespace

Variable bind_cut(const Syntax& call, Binder& binder) {
  const auto arguments = match_arguments(call, {"x", "breaks", "labels", "include.lowest", "right"},
                                         2, "cut(x, 4) or cut(x, c(0, 18, 65, Inf))");
  const bool closed =
      arguments[3] != nullptr && constant_value(*arguments[3], "include.lowest") != 0;
  const bool right = arguments[4] == nullptr || constant_value(*arguments[4], "right") != 0;
  const std::span<const Syntax> given = listed(*arguments[1]);
  std::vector<double> breaks;
  if (given.size() == 1) {
    breaks = even_breaks(binder.measure(call, *arguments[0]),
                         count_argument(given[0], "cut()'s count", 2, limits::regression_terms));
  } else {
    std::ranges::transform(given, std::back_inserter(breaks), break_value);
    std::ranges::sort(breaks);
  }
  if (std::ranges::adjacent_find(breaks) != breaks.end()) refuse_formula("cut() repeats a break");

  std::vector<std::string> names = interval_names(breaks, right, closed);
  if (arguments[2] != nullptr) {
    names.clear();
    for (const Syntax& label : listed(*arguments[2])) {
      names.push_back(label.kind == Syntax::Kind::string ? label.text : spell(label));
    }
    if (names.size() + 1 != breaks.size()) refuse_formula("cut() needs a label for each interval");
  }
  return binder.classify(*arguments[0], std::move(names), [=](double x) -> std::ptrdiff_t {
    const auto above =
        right ? std::ranges::lower_bound(breaks, x) : std::ranges::upper_bound(breaks, x);
    if (closed && right && x == breaks.front()) return 0;
    if (closed && !right && x == breaks.back()) return std::ssize(breaks) - 2;
    return above == breaks.end() ? -1 : above - breaks.begin() - 1;
  });
}

}  // namespace suitei::regression::detail
