#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "regression/statistics/normal_equations.h"
#include "suitei/regression/prior.h"

namespace suitei::regression::detail {

/// The prior of the plain terms' raw coefficients, where the likelihood is not Normal. There it
/// cannot be taken as flat, since separated rows would leave the posterior improper.
///
/// By default each standardised coefficient has a t law with 7 degrees of freedom and scale 2.5
/// (Ghosh, Li and Mitra, 2018), and the intercept is flat. A column of 0 and 1 is not standardised,
/// so a rare level gets no wider a prior than a common one. The levels of a factor have that law
/// about their mean, so that none is special for being the reference.
class CoefficientPrior {
 public:
  /// Flat.
  CoefficientPrior() = default;
  /// `problem` has a weight of 1 for each observation, and `unit` is the linear predictor's. Terms
  /// that are `shrunk` have a prior of their own. Throws InvalidArgument for lists that do not suit
  /// the terms.
  CoefficientPrior(const Prior& prior, const Totals& totals, const Selection& selection,
                   const NormalEquations& problem, double unit, const std::vector<bool>& shrunk);

  [[nodiscard]] bool is_flat() const { return pools_.empty(); }

  /// Adds its derivatives to `gradient`, unless that is empty.
  [[nodiscard]] double log_density(std::span<const double> coefficients,
                                   std::span<double> gradient = {}) const;

  /// Adds `strength` times the Normal prior that has the same gradient at `coefficients`, as in the
  /// EM algorithm, to a problem whose solution is a step from there.
  void add_to(NormalEquations& problem, std::span<const double> coefficients,
              double strength) const;

 private:
  /// A sum of multiples of the coefficients, less a constant, that has a standard law.
  struct Deviate {
    std::vector<std::pair<std::size_t, double>> factors{};
    double constant = 0;
  };
  /// One deviate, or several that are measured from their mean.
  using Pool = std::vector<Deviate>;

  void add_stated(const Prior& prior, const NormalEquations& problem);
  static void evaluate(const Pool& pool, std::span<const double> coefficients,
                       std::vector<double>& values);
  /// Minus the derivative of the log density, over the value.
  [[nodiscard]] double precision_at(double value) const;

  std::vector<Pool> pools_;
  /// Nothing for Normal laws.
  std::optional<double> df_;
  double log_constant_ = 0;
};

}  // namespace suitei::regression::detail
