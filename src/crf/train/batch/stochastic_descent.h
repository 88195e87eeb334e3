#pragma once

#include <functional>

#include "crf/train/objective/shard.h"

namespace suitei::crf {

inline constexpr int warm_up_passes = 10;

/// Two uses of stochastic gradient descent (SGD) within L-BFGS training: a warm-up, and a
/// preconditioner. A pass costs about one gradient and does the work of several. Each thread
/// descends on its own sequences, and the threads' changes are merged after the pass.
///
/// docs/internals/mathematics-crf.md has the formulae, with the same symbols as the code's
/// comments.
class StochasticDescent {
 public:
  StochasticDescent(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
                    Team& team);

  /// Moves `x` from 0 towards the mode. After each pass, `proceed` gets the losses met plus the
  /// penalty, and the variables. Returns false, and leaves `x`, if descent is not possible or does
  /// not help.
  bool warm_up(std::span<double> x,
               const std::function<bool(double, std::span<const float>)>& proceed);

  /// After warm_up(): whether precondition() is possible, and likely to pay.
  bool prepare_preconditioner();

  /// An optimize::Preconditioner, by one pass of SVRG. It costs two gradients.
  bool precondition(std::span<const float> x, float step_multiplier, std::span<float> q);

 private:
  struct Variable {
    float base_rate;
    /// How often its feature occurs with its own label.
    float count;
    float l1, l2;
  };

  [[nodiscard]] float merge_weight(std::size_t j, float curvature_per_count) const;
  /// Returns the penalty of the new point.
  double merge_changes(Range range, std::span<const float> change, std::span<float> point) const;
  void for_each_variable(auto visit);

  Likelihood& likelihood_;
  Team& team_;
  AlignedVector<Variable> variables_;
  /// Those of the present pass.
  AlignedVector<float> rates_;
  /// How many tokens have each variable's attribute, whatever their label.
  AlignedVector<float> occurrences_;
  /// The share of a weight that the penalty removes in one pass. Where the data says nothing, the
  /// error falls no faster than that.
  double shrinkage_per_pass_ = 0;
  /// How many descend at once, on all machines.
  float threads_ = 1;
  /// It seeds the order of the batches.
  std::uint16_t passes_ = 0;
};

}  // namespace suitei::crf
