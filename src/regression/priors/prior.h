#pragma once

#include "suitei/regression/model.h"

namespace suitei::regression::detail {

/// Throws InvalidArgument for values out of range and for fields that exclude each other.
void check_prior(const Prior& prior);

/// Whether the prior gives the weights a law of its own.
[[nodiscard]] bool replaces_default(const Prior& prior);

/// `options`, checked, with one spelling for each thing that they can mean.
[[nodiscard]] FitOptions standard_form(FitOptions options);

/// Those of two merged models, which must agree. If only one states its noise, both have that.
[[nodiscard]] FitOptions merge_options(FitOptions ours, const FitOptions& theirs);

}  // namespace suitei::regression::detail
