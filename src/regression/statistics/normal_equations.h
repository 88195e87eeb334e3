#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "linalg/cholesky.h"
#include "regression/statistics/absorption.h"

namespace suitei::regression::detail {

/// The normal equations of the selected columns.
///
/// With an intercept, every other column is measured from its mean, and the first weight is the
/// height of the fit there. All estimators work in these coordinates, where the intercept is
/// orthogonal to the rest and a column's origin has no effect.
///
/// With absorbed effects, the columns are what those leave. That is a problem without an intercept,
/// on as many fewer observations as the effects have degrees of freedom.
struct NormalEquations {
  NormalEquations(const Totals& totals, const Selection& selection);

  /// Raw weights to the coordinates above.
  [[nodiscard]] WideVector centred(const std::vector<double>& weights) const;

  /// The same problem with its weights measured from `origin`.
  [[nodiscard]] NormalEquations about(const std::vector<WideVector>& origin) const;

  /// The weighted sum of squared residuals; zero if it is no more than rounding.
  [[nodiscard]] double residual_squares(std::size_t response, const WideVector& weights) const;

  /// Sums of squared residuals below this could come from the rounding of data and sums alone.
  [[nodiscard]] double rounding_floor(std::size_t response, const WideVector& weights) const;

  /// Drops each column that depends on earlier ones, to within rounding.
  [[nodiscard]] Cholesky factor() const { return {gram, tolerances, rows}; }
  [[nodiscard]] WideVector solution(const Cholesky& factor, std::size_t response) const;

  /// Zero throughout or, with an intercept, constant.
  [[nodiscard]] bool is_constant(std::size_t term) const {
    return !(gram.high[term][term] > tolerances[term]);
  }

  /// For each term, how far a new row may stray from a dependence among the columns.
  [[nodiscard]] std::vector<double> estimability_slack() const;

  [[nodiscard]] bool is_centred() const { return intercept || absorption; }
  /// With those that absorbed effects take.
  [[nodiscard]] double all_observations() const {
    return observations + (absorption ? static_cast<double>(absorption->rank) : 0);
  }

  bool intercept;
  std::size_t terms;
  std::size_t responses;
  std::uint64_t rows;
  double observations;
  double log_precisions;
  double weight;

  /// The terms, then the responses less the fit of their `origins`; the upper triangle.
  WideMatrix gram;
  std::vector<Site> sites;
  WideVector means;
  /// The diagonal of `gram` before anything is absorbed.
  std::vector<double> whole_squares;
  std::shared_ptr<const Absorption> absorption;

  WideVector centres;
  std::vector<WideVector> origins;
  std::vector<double> tolerances;

  /// Of each response, about its mean and about zero.
  std::vector<double> centred_squares;
  std::vector<double> raw_squares;

 private:
  /// For a step from the origin: G step, and the new sum of squares.
  [[nodiscard]] std::pair<WideMatrix, DoubleDouble> move(std::size_t response,
                                                         const WideVector& weights) const;
};

}  // namespace suitei::regression::detail
