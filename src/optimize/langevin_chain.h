#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "optimize/lbfgs.h"

namespace suitei::optimize {

/// Underdamped Langevin dynamics on exp(-objective - sum l2 x^2), at one gradient a step. There is
/// no Metropolis test, which would need ever smaller steps as the variables grow in number. The
/// integrator is exact for a Gaussian, and the step is sized to keep its error elsewhere small.
class LangevinChain {
 public:
  /// The objective and the team must outlive the chain.
  LangevinChain(const Objective<float>& objective, const Coordinates& coordinates,
                std::span<const double> start, std::uint64_t seed, Team& team);

  /// Takes a step. If that diverges, goes back to the last checkpoint with a smaller one.
  void advance();
  void set_checkpoint();

  /// Sets the masses and the step from the steps since the last call. The last call also starts
  /// the running mean.
  void adapt(bool is_last);

  [[nodiscard]] std::span<const float> x() const { return std::span(x_).first(size_); }
  /// The objective at x(), without the prior.
  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] double step_size() const { return step_; }
  /// Since the last adapt().
  [[nodiscard]] int divergences() const { return divergences_; }
  /// Over every step since the last adapt().
  [[nodiscard]] std::vector<double> mean() const;

 private:
  using Array = AlignedVector<float>;

  double evaluate(const Array& point, Array& gradient) const;
  template <class Visit>
  double sum_over_variables(Visit visit);
  void restart();
  void set_masses();
  void set_friction();
  [[nodiscard]] double stable_step(int iterations);
  [[nodiscard]] double error_allowance() const;

  const Objective<float>& objective_;
  Team& team_;
  Random random_;
  std::size_t size_;

  // See LangevinArrays.
  Array scale_;
  Array precision_;
  Array persistence_;
  Array gradient_;
  Array x_;
  Array momentum_;
  Array move_;
  /// The curvature sums while adapting, and the offset sums after.
  Array sums_;
  Array origin_;

  Array checkpoint_;
  /// The direction of the highest frequency, in units of `scale_`.
  Array stiffest_;

  double step_ = 0;
  double value_ = 0;
  /// value() at the last step's start, plus half the slope with which the step left; NaN if none.
  double predicted_value_ = 0;
  bool is_adapting_ = true;
  int steps_ = 0;
  int divergences_ = 0;
  double error_square_sum_ = 0;
};

}  // namespace suitei::optimize
