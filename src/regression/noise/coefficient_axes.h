#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "regression/fit/fitted.h"
#include "regression/statistics/noise_sums.h"

namespace suitei::regression::detail {

/// The terms that a sandwich estimate covers, as places in Summary::terms: all, if there are at
/// most `most`. Otherwise the widest terms with categories are left out, and then the last columns.
[[nodiscard]] std::vector<std::size_t> sandwich_terms(const Fitted& fitted, std::size_t most);

/// Coordinates in which some coefficients, were the noise even, would have independent errors with
/// the variance of the noise. If those coefficients have covariance U'U times that variance, a
/// linear form has the coordinates z = U^-T a, where a is its covariance with each of them.
///
/// For a row of a least-squares fit, z = R^-T x with R'R = X'X, and the bread of the sandwich is
/// the identity. With other effects in the model, z leaves out what those explain of the row.
class CoefficientAxes {
 public:
  /// `terms` are rising places in Summary::terms. `fitted` must outlive the axes.
  CoefficientAxes(const Fitted& fitted, std::size_t response, std::vector<std::size_t> terms);

  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  [[nodiscard]] const std::vector<std::size_t>& terms() const { return terms_; }

  /// These two are coefficients by forms, and axes by forms.
  [[nodiscard]] Matrix covariances(const LinearForms& forms) const { return covariances_(forms); }
  [[nodiscard]] Matrix locate(const Matrix& covariances) const;
  /// The multiple of each coefficient that has the same coordinates as a form.
  [[nodiscard]] Matrix multiples(const Matrix& coordinates) const;
  /// The coordinates of the errors of the raw coefficients, which are terms by cases.
  [[nodiscard]] Matrix locate_errors(const Matrix& errors) const;

  /// Of a coefficient, over that of the noise.
  [[nodiscard]] double variance(std::size_t coefficient) const { return variances_[coefficient]; }
  /// Each coefficient's variance, if the coordinates have this covariance.
  [[nodiscard]] std::vector<double> variances_under(const Matrix& covariance) const;

  /// Sets the columns, meat and gram of `sums` from sums of z z'. Unlike the axes, columns keep
  /// their meaning when more rows or levels come.
  void store(const Matrix& meat, const Matrix& gram, std::span<const double> inverse_df,
             SandwichSums& sums) const;

  struct Restored {
    Matrix meat;
    Matrix gram;
    std::vector<double> inverse_df;
  };
  /// The reverse, for sums that this fit or an earlier one stored.
  [[nodiscard]] Restored restore(const SandwichSums& sums) const;

 private:
  const Fitted* fitted_;
  std::vector<std::size_t> terms_;
  /// Of the terms' columns, if the intercept is among them. It is then taken at these means.
  WideVector means_;
  Posterior::CovarianceWith covariances_;
  std::vector<double> variances_;
  /// U, and U^-T. A coefficient with no error of its own has a row of zeros in both.
  WideMatrix root_;
  WideMatrix whitener_;
  Matrix whitener_transposed_;
};

}  // namespace suitei::regression::detail
