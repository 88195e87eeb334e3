#pragma once

#include <span>

#include "regression/reweighting/family_fit.h"

namespace suitei::regression::detail {

/// Replaces the Normal approximation of a model without blocks or absorbed effects by draws from
/// the exact posterior, unless the distinct rows are too many. `fit` starts at the mode, where the
/// likelihood's parameters have these variables and spreads. Returns whether it did.
bool sample_posterior(const Passes& passes, std::span<const double> variables,
                      std::span<const double> spreads, FamilyFit& fit);

}  // namespace suitei::regression::detail
