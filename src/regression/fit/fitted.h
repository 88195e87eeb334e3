#pragma once

#include <string>
#include <vector>

#include "regression/fit/solve.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

/// The state of a Model. All of it follows from the statistics and the options.
struct Fitted {
  Fitted(Statistics rows, FitOptions fit_options, const RunOptions& run, KnownScales known = {});

  [[nodiscard]] const Layout& layout() const { return statistics.totals().layout; }

  [[nodiscard]] const Posterior& posterior(std::size_t response) const {
    return *estimates.posteriors[response];
  }
  /// A dropped term's is zero.
  [[nodiscard]] std::vector<double> coefficients(std::size_t response) const;
  [[nodiscard]] bool is_dropped(std::size_t response, std::size_t term) const {
    return estimates.coefficients.is_dropped(posterior(response), term);
  }

  Statistics statistics;
  FitOptions options;
  Selection selection;
  std::vector<std::string> responses;
  Estimates estimates;
  std::shared_ptr<const Absorption> absorption;
  /// Without the figures for each term, which cost more and are made on demand.
  Summary summary;
};

[[nodiscard]] std::vector<CurveSummary> describe_curves(const Layout& layout,
                                                        const SparsePosterior& posterior);

/// Sets the summary's `is_in_curve`, and gives back to `residual_df` what the curves do not use.
void count_curves(Fitted& fitted);

/// "a, b, c and 7 more".
[[nodiscard]] std::string list_names(const std::vector<std::string>& names);

}  // namespace suitei::regression::detail
