#pragma once

#include <string>
#include <vector>

#include "regression/fit/solve.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

struct FamilyFit;

/// The state of a Model. All of it follows from the statistics and the options and, unless the
/// family is gaussian, its FamilyFit. The statistics are then those of its working model.
struct Fitted {
  Fitted(Statistics rows, FitOptions fit_options, const RunOptions& run, KnownScales known = {},
         std::shared_ptr<const FamilyFit> family_fit = nullptr);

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
  std::shared_ptr<const FamilyFit> family;
  Selection selection;
  std::vector<std::string> responses;
  Estimates estimates;
  std::shared_ptr<const Absorption> absorption;
  /// Without the figures for each term, which cost more and are made on demand.
  Summary summary;
};

/// Throws InputError if there are none.
void check_has_rows(const Totals& totals);

[[nodiscard]] Estimates family_estimates(const FamilyFit& fit, const FitOptions& options);
/// Adds the response's figures, and the family's, to the summary.
void describe_family(Fitted& fitted);

[[nodiscard]] std::vector<CurveSummary> describe_curves(const Layout& layout,
                                                        const SparsePosterior& posterior);

/// Sets the summary's `is_in_curve`, and gives back to `residual_df` what the curves do not use.
void count_curves(Fitted& fitted);

/// "a, b, c and 7 more".
[[nodiscard]] std::string list_names(const std::vector<std::string>& names);

}  // namespace suitei::regression::detail
