#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "regression/numerics.h"

/// What some rows said about the noise of one response, as sums over them. A saved model has these
/// in place of its rows, so that it can be updated and merged. Both kinds use the residuals of the
/// fit that first saw the rows.
namespace suitei::regression::detail {

/// Something that the noise may depend on, with a column for each knot or level. Those of the
/// knots are hat functions, so a weighted sum of them is a piecewise linear curve.
struct Covariate {
  enum class Kind : std::uint8_t { fitted_value, number, category };

  [[nodiscard]] std::size_t size() const { return knots.size() + levels.size(); }
  [[nodiscard]] bool is_same(const Covariate& other) const {
    return kind == other.kind && index == other.index;
  }

  Kind kind = Kind::fitted_value;
  /// Of a number among the basis's inputs, or of a category among its variables.
  std::size_t index = 0;
  /// Rising. There are two or more, unless there are levels.
  std::vector<double> knots{};
  std::vector<std::string> levels{};
};

/// The normal equations of the regression of the log variance, at its last step of Fisher scoring.
/// Row i has the covariates' columns z, a weight w, a squared residual d and a working response u.
struct VarianceSums {
  std::vector<Covariate> covariates{};
  /// The sums of w z z' and of w z u.
  Matrix products{};
  std::vector<double> scores{};
  /// The sums of w, of w d and of w u.
  double weight = 0;
  double squares = 0;
  double responses = 0;
  /// The variance of the last sum: twice `weight` for Normal noise, and more for heavy tails or if
  /// the rows are a sample.
  double dispersion = 0;
};

/// The middle of a sandwich estimate of the coefficients' covariance. Row i has the terms x, less
/// what any other effects explain of them, and a variance v that its residual suggests.
struct SandwichSums {
  /// Columns of the layout, by name, with one for every level. Empty if nothing was summed.
  std::vector<std::string> columns{};
  /// The sums of v x x' and of x x', as upper triangles. The unit of v is `squares` over `weight`.
  WideMatrix meat{};
  WideMatrix gram{};
  /// For each column, one over the degrees of freedom of its coefficient's estimated variance.
  std::vector<double> inverse_df{};
  /// The rows' residual degrees of freedom, and their sum of squared residuals.
  double weight = 0;
  double squares = 0;
  /// Whether the sums were estimated from a sample of the rows.
  bool is_sampled = false;
};

struct NoiseSums {
  VarianceSums variance;
  SandwichSums sandwich;
};

}  // namespace suitei::regression::detail
