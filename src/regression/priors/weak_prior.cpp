#include "regression/priors/weak_prior.h"

namespace suitei::regression::detail {

WideVector plain_scales(const Totals& totals, const NormalEquations& problem,
                        const Centring& centring) {
  WideVector scales(problem.terms);
  for (std::size_t term = 0; term < problem.terms; ++term) {
    const Site& site = problem.sites[term];
    DoubleDouble squares;
    if (site.grouping && !problem.absorption) {
      squares = site.number == totals.scheme->ones() ? totals.weight
                                                     : totals.products[site.number][site.number];
    }
    if (!(squares > 0)) squares = centred_squares(problem, centring[term]);
    if (squares > 0) scales[term] = square_root(squares / problem.observations);
  }
  return scales;
}

}  // namespace suitei::regression::detail
