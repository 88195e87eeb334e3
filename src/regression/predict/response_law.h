#pragma once

#include <span>
#include <utility>
#include <vector>

#include "regression/reweighting/family_fit.h"

namespace suitei::regression::detail {

/// The predictive law of one row under a family that is not gaussian: the likelihood, averaged over
/// what is known of the row's linear predictor.
class ResponseLaw {
 public:
  /// That has the mean `eta` and this `sd`. It is Normal, unless the posterior was sampled; its
  /// shape is then that of `offsets`, as a Projection gives them. `fit` and those must outlive
  /// this.
  ResponseLaw(const FamilyFit& fit, double eta, double sd, std::span<const double> offsets,
              double precision);

  struct Moments {
    double mean = 0;
    /// Of the mean, and of a new observation.
    double mean_sd = 0;
    double sd = 0;
  };
  [[nodiscard]] Moments moments() const;

  /// Equal tails. A count's ends are whole numbers, so they hold at least `level`.
  [[nodiscard]] std::pair<double, double> interval(double level) const;
  [[nodiscard]] double log_density(double y) const;

 private:
  struct Node {
    double eta;
    double share;
  };

  /// For a function that changes little within `resolution`.
  [[nodiscard]] std::vector<Node> nodes(double resolution) const;
  [[nodiscard]] std::vector<Node> binned_offsets(double resolution) const;
  /// About the likelihood's own width, on the scale of the predictor.
  [[nodiscard]] double width() const;
  [[nodiscard]] double quantile(std::span<const Node> nodes, double probability, double z) const;

  const FamilyFit& fit_;
  const Likelihood& likelihood_;
  double eta_;
  double sd_;
  std::span<const double> offsets_;
  double precision_;
};

}  // namespace suitei::regression::detail
