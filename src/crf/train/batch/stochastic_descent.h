#pragma once

#include <functional>

#include "crf/train/objective/shard.h"

namespace suitei::crf {

inline constexpr int stochastic_passes = 10;

/// Passes of stochastic descent, each of which costs about one gradient and does the work of
/// several.
class StochasticDescent {
 public:
  StochasticDescent(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
                    Team& team);

  /// Moves `x` from 0 towards the mode. After each pass, `proceed` gets the losses met plus the
  /// penalty, and the variables. Returns false, and leaves `x`, if descent is not possible or does
  /// not help.
  bool start(std::span<double> x,
             const std::function<bool(double, std::span<const float>)>& proceed);

  /// Whether precondition() is possible, and likely to pay.
  bool prepare();

  /// An optimize::Preconditioner: one pass without the noise of the batches, at twice the cost.
  bool precondition(std::span<const float> x, std::span<const float> slope, float boldness,
                    std::span<float> move);

 private:
  struct Variable {
    float rate, count, l1, l2;
  };

  [[nodiscard]] float share(std::size_t j, float curvature_of_a_sighting) const;
  double move(Range range, std::span<const float> change, std::span<float> point) const;
  void for_each_variable(auto visit);

  Likelihood& likelihood_;
  Team& team_;
  AlignedVector<Variable> variables_;
  AlignedVector<float> rates_, sightings_;
  /// The share of a weight that the prior takes in one pass, which bounds the speed.
  double prior_pull_ = 0;
  /// How many descend at once, on all machines.
  float threads_ = 1;
  std::uint16_t passes_ = 0;
};

}  // namespace suitei::crf
