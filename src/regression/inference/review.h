#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "regression/fit/fitted.h"
#include "regression/inference/wald.h"
#include "regression/noise/noise_model.h"

/// What the residuals add to a fit, and the tests that follow from both.
namespace suitei::regression::detail {

struct Review {
  /// Those of the fit, with the errors.
  FitOptions options;
  /// For ml with robust errors: for each response, along the axes of its posterior.
  std::vector<Matrix> meats{};
  double test_df = 0;
  /// Those of the fit, then its own.
  std::vector<Warning> warnings{};
  /// For bayes, one for each response. They point into the fit.
  std::vector<NoiseModel> noise{};
  /// As in Summary.
  std::optional<Family> suggested_family{};

  [[nodiscard]] const NoiseModel* noise_of(std::size_t response) const {
    return noise.empty() ? nullptr : &noise[response];
  }
};

/// For an ml fit.
[[nodiscard]] ErrorLaw error_law(const Fitted& fitted, const Review& review, std::size_t response);

/// Says what the noise and the errors are. An ml summary also gets the F test of each term, and its
/// figures follow robust errors.
void add_tests(const Fitted& fitted, const Review& review, Summary& summary);

/// Terms by terms, row by row. The review must have meats.
[[nodiscard]] std::vector<double> robust_covariance(const Fitted& fitted, const Review& review,
                                                    std::size_t response);

}  // namespace suitei::regression::detail
