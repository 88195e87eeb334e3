#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text.h"
#include "regression/reweighting/family_fit.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// Whether responses with this weighted sum are all at an end of their range.
bool is_at_limit(Link link, DoubleDouble sum, DoubleDouble weight) {
  return link != Link::identity &&
         (sum.high <= 0 || (link == Link::logit && (weight - sum).high < 1e-13 * weight.high));
}

// Returns whether it found any.
bool mark_constant_levels(const Totals& totals, Link link, std::vector<double>& weights) {
  const Scheme& scheme = *totals.scheme;
  const WeightPlaces places(totals);
  bool has_found = false;
  for (const Scheme::Place& group : scheme.groups) {
    const std::size_t grouping = group.grouping.value();
    const Cells& cells = totals.categories.cells[grouping];
    const std::size_t place = scheme.groupings[grouping].place_of(scheme.ones());
    for (std::uint32_t cell = 0; cell < cells.size(); ++cell) {
      const ConstWideRun sums = cells.sums(cell, place);
      const DoubleDouble weight = sums[scheme.ones()];
      if (weight == 0 || !is_at_limit(link, sums[scheme.ones() - 1], weight)) continue;
      weights[places.of({scheme.ones(), grouping, cell})] = NAN;
      has_found = true;
    }
  }
  return has_found;
}

}  // namespace

Reference::Reference(const Passes& passes, std::shared_ptr<const Totals> read)
    : totals(std::move(read)), weights(WeightPlaces(*totals).size()) {
  const SharedBasis basis = totals->layout.shared_basis();
  const Likelihood& likelihood = *likelihood_of(basis->family);
  const auto sum_again = [&] {
    totals = passes
                 .sum({.likelihood = &likelihood,
                       .weights = weights,
                       .response = Query::Response::observed})
                 .totals;
  };
  const std::string label = printable(basis->responses[0].label);
  const auto check_varies = [&](std::string_view where) {
    if (totals && totals->rows > 0 &&
        !is_at_limit(likelihood.link, totals->means.back() * totals->weight, totals->weight))
      return;
    throw InputError(fmt::format("{} has only one {}{}, so there is nothing to fit", label,
                                 likelihood.link == Link::logit ? "class" : "value, 0", where));
  };
  if (basis->failures) sum_again();
  check_varies("");
  // Leaving out one level's rows may leave another level constant.
  while (basis->absorbs && mark_constant_levels(*totals, likelihood.link, weights)) {
    sum_again();
    check_varies(" within each absorbed level");
  }
}

}  // namespace suitei::regression::detail
