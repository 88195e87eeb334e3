#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "regression/reweighting/newton.h"
#include "regression/solvers/sparse/scale_search.h"
#include "stats/bfgs.h"

namespace suitei::regression::detail {

/// The Laplace approximation of the likelihood, with the shrunk weights integrated out, or of the
/// evidence, with all of them. It is searched over the likelihood's parameters and, if there are
/// groups, the blocks' scales. Curves alone take their scales from the working model, in turn with
/// the weights (Gu, 1992).
class LaplaceSearch {
 public:
  /// Runs the search. The first two must outlive it. `start` may be the mode of a like model.
  LaplaceSearch(const Passes& passes, const Likelihood& likelihood,
                std::shared_ptr<const WorkingModel> model, Estimate estimate, Position origin,
                const Iterate* start = nullptr);

  /// For map and bayes too, the flat weights are those of the approximation's maximum.
  [[nodiscard]] const Iterate& mode() const { return best_; }
  /// There, without the priors of the scales and parameters.
  [[nodiscard]] double log_density() const { return value_of(best_); }

  /// With the log likelihood for ml, and otherwise the log evidence.
  [[nodiscard]] Scales scales();
  /// As FamilyFit::extra_information.
  [[nodiscard]] Matrix extra_information();
  /// The step from the mode to the posterior mean, to first order in the skewness, and the most
  /// that it moves a flat column, in standard deviations.
  [[nodiscard]] std::pair<Position, double> step_to_mean();

  /// The variables of the likelihood's parameters, and their posterior standard deviations.
  [[nodiscard]] std::span<const double> parameter_variables() const {
    return std::span(point_).subspan(scale_count_);
  }
  [[nodiscard]] std::vector<double> parameter_spreads() const;

 private:
  /// Of the approximation, in the flat columns, while the others follow their mode.
  struct Slope {
    std::vector<double> gradient;
    /// In all the columns.
    std::vector<double> step;
    double decrement = 0;
  };

  void search(const Variances& start);
  [[nodiscard]] Scales working_scales(ScaleRule rule) const;
  [[nodiscard]] Slope slope_at(const Iterate& iterate) const;
  bool climb_flat_columns(Iterate& iterate, double tolerance);

  /// The mode at `point`, from the best so far. A `tolerance` of infinity holds the flat weights.
  [[nodiscard]] Iterate mode_at(const Point& point, double tolerance);
  [[nodiscard]] double value_of(const Iterate& iterate) const;
  [[nodiscard]] double log_prior(const Point& point) const;

  const Passes& passes_;
  const Likelihood& likelihood_;
  std::shared_ptr<const WorkingModel> model_;
  Estimate estimate_;
  bool has_groups_;
  Newton newton_;

  /// The variables of the scales that are searched here, and then those of the parameters.
  Point point_;
  std::size_t scale_count_ = 0;
  std::vector<double> curvatures_;
  bool has_converged_ = true;
  Iterate best_;
  /// The last secant's estimate of the best multiple of a step in the flat columns.
  double multiple_ = 1;
};

/// The values that variables stand for.
[[nodiscard]] Parameters parameters_at(const Likelihood& likelihood,
                                       std::span<const double> variables, double unit);

}  // namespace suitei::regression::detail
