#pragma once

#include <cstddef>
#include <vector>

#include "io/container/container.h"
#include "regression/fit/fitted.h"
#include "regression/inference/wald.h"

/// What a second look at the rows adds to a fit, and the tests that follow from both.
namespace suitei::regression::detail {

struct Review {
  /// Those of the fit, with the errors.
  FitOptions options;
  /// For each response, along the axes of its posterior. Empty for classical errors.
  std::vector<Matrix> meats{};
  double test_df = 0;
  /// Those of the fit, then its own, which are not saved.
  std::vector<Warning> warnings{};
};

/// `numbers` must outlive the writer.
void write_review(io::ContainerWriter& file, const Review& review, std::vector<double>& numbers);
/// Null if the file has none.
[[nodiscard]] std::shared_ptr<const Review> read_review(const io::Container& file,
                                                        const Fitted& fitted);

/// For an ml fit. `review` may be null.
[[nodiscard]] ErrorLaw error_law(const Fitted& fitted, const Review* review, std::size_t response);

/// Adds the F test of each term to an ml summary, and makes its figures follow robust errors.
void add_tests(const Fitted& fitted, const Review* review, Summary& summary);

/// Terms by terms, row by row. The review must have meats.
[[nodiscard]] std::vector<double> robust_covariance(const Fitted& fitted, const Review& review,
                                                    std::size_t response);

}  // namespace suitei::regression::detail
