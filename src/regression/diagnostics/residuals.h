#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "regression/families/likelihood.h"
#include "regression/predict/predictor.h"

namespace suitei::regression::detail {

/// One response on the rows of a slice that a fit would use. Unless the family is gaussian, it is
/// the working model's: the linear predictor, the working residual and, as the slice's precision,
/// the working weight.
struct Residuals {
  Predictor& slice;
  std::size_t response;
  /// Places in the slice.
  std::vector<std::size_t> rows;
  /// One for each of those. The fitted values hold the offset.
  std::vector<double> fitted;
  std::vector<double> values;
  /// Empty under gaussian.
  std::vector<Outcome> outcomes{};
};

/// The variance of a row's fitted value, over that of its noise at precision 1.
[[nodiscard]] double leverage_of(const Fitted& fitted, const Projection& projection,
                                 std::size_t row);

/// `chunk` starts with all the model's inputs, unless `positions` says where they are.
void for_each_residuals(const Fitted& fitted, const Chunk& chunk,
                        const std::function<void(const Residuals&)>& visit,
                        std::vector<std::optional<std::size_t>> positions = {});
/// A predictor that serves many chunks looks up each category only once.
void for_each_residuals(const Fitted& fitted, Predictor& slice, const Chunk& chunk,
                        const std::function<void(const Residuals&)>& visit);

}  // namespace suitei::regression::detail
