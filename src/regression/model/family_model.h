#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "regression/reweighting/family_fit.h"

/// Models whose family is not gaussian. No sums of fixed size suffice for those, so they are fitted
/// from the rows.
namespace suitei::regression::detail {

/// `read` are the sums of the rows' first pass.
[[nodiscard]] Model fit_family(const Passes& passes, const std::shared_ptr<const Totals>& read,
                               const FitOptions& options, const RunOptions& run);

/// A model for each basis, on the rows that are complete for all. A basis is replaced while its
/// smooths need more knots. `source` has opened `data`. If `by_ml` is given, it gets the same fits
/// by maximum likelihood, where that exists.
[[nodiscard]] std::vector<Model> fit_families(std::vector<SharedBasis>& bases, const Data& data,
                                              Source& source, const FitOptions& options,
                                              const RunOptions& run,
                                              std::vector<std::optional<Model>>* by_ml = nullptr);

/// Throws InvalidArgument unless the family is gaussian.
void require_sufficient_sums(const Basis& basis);

}  // namespace suitei::regression::detail
