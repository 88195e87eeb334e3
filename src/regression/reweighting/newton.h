#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "regression/reweighting/passes.h"

namespace suitei::regression::detail {

/// A position, with the scales and parameters under which it is judged, and the rows' sums there.
struct Iterate {
  Position position;
  Variances variances;
  Parameters parameters{};

  /// Null if the likelihood is not finite.
  std::shared_ptr<const Linearisation> linear{};
  double log_likelihood = -HUGE_VAL;
  std::size_t stride = 1;

  /// Once it has converged: the step that is left, and twice what that would gain.
  Position step{};
  double decrement = 0;
  /// log det(posterior precision) - log det(prior precision), given the flat columns, and with
  /// them.
  double conditional_log_ratio = 0;
  double joint_log_ratio = 0;
};

/// Penalised iteratively reweighted least squares: Newton's method, or Fisher scoring, on the
/// weights, for given scales and parameters.
class Newton {
 public:
  /// The first two must outlive it.
  Newton(const Passes& passes, const Likelihood& likelihood,
         std::shared_ptr<const WorkingModel> model);

  /// The mode, from a start that needs no weights but the NaN of `origin`. Throws InputError,
  /// naming the terms, if the rows are separated and there is none.
  [[nodiscard]] Iterate first_mode(Position origin, Variances variances, Parameters parameters);

  /// Sums the rows at the iterate's position and parameters.
  void evaluate(Iterate& iterate);
  [[nodiscard]] Iterate moved(const Iterate& from, double multiple, const Position& step);

  enum class Moving : std::uint8_t { all, shrunk_columns };
  /// Steps until the decrement is below `tolerance`, or rounding stops its fall. False if it fails.
  bool converge(Iterate& iterate, Moving moving, double tolerance);

  /// Less the determinants.
  [[nodiscard]] double log_posterior(const Iterate& iterate) const;
  [[nodiscard]] Query query_at(const Iterate& iterate) const;

 private:
  bool find_step(Iterate& iterate, Moving moving) const;
  bool search_line(Iterate& iterate, double multiple, std::size_t stride);
  [[nodiscard]] std::size_t first_stride() const;
  [[nodiscard]] bool is_representative(const Iterate& iterate) const;
  void climb_sample(Iterate& iterate) const;
  void check_separation(const Iterate& iterate);

  const Passes& passes_;
  const Likelihood& likelihood_;
  std::shared_ptr<const WorkingModel> model_;

  /// The constant of the log likelihood changes only with the parameters.
  std::optional<Parameters> constant_at_;
  DoubleDouble log_constant_;

  /// While separation is looked for: the sizes of the last steps that gained next to nothing.
  std::optional<std::vector<double>> idle_steps_;
};

}  // namespace suitei::regression::detail
