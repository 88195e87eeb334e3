#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "regression/noise/noise_model.h"

/// What the rows that a fit kept in its reservoir, and the sums of any saved models, say about its
/// noise.
namespace suitei::regression::detail {

/// Whether the options leave it open that the noise is uneven.
[[nodiscard]] bool noise_may_vary(const FitOptions& options);

struct NoiseFindings {
  /// One for each response, or none unless the estimate is bayes.
  std::vector<NoiseModel> models;
  /// About residuals that are correlated from row to row.
  std::vector<Warning> warnings;
};

[[nodiscard]] NoiseFindings study_noise(const Fitted& fitted);

/// For saving a model whose noise was found even, since more rows may yet show that it is not.
[[nodiscard]] NoiseSums sum_even_noise(const Fitted& fitted, std::size_t response);

/// If the reservoir is a sample that leaves some coefficient's error uncertain, sums the sandwich
/// again over `data`, which must be all the rows of the fit.
void refine_sandwich(const Fitted& fitted, std::size_t response, const Data& data,
                     const RunOptions& run, NoiseModel& noise);

}  // namespace suitei::regression::detail
