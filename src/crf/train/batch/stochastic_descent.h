#pragma once

#include <functional>
#include <optional>

#include "crf/train/objective/shard.h"

namespace suitei::crf {

inline constexpr int warm_up_passes = 10;

/// Two uses of stochastic gradient descent (SGD) within L-BFGS training: a warm-up, and a
/// preconditioner. A pass costs about one gradient and does the work of several. A shard's
/// threads make it together; in a cluster, the shards' changes are merged after the pass.
///
/// docs/internals/mathematics-crf.md has the formulae, with the same symbols as the code's
/// comments.
class StochasticDescent {
 public:
  StochasticDescent(const FeatureSpace& space, Likelihood& likelihood, const TrainOptions& options,
                    Team& team);

  /// Gets the losses met in a pass plus the penalty, the variables, and how many tries the pass
  /// took.
  using Report = std::function<bool(double value, std::span<const float> x, int tries)>;

  /// Moves from 0 towards the mode while `proceed` returns true, and returns the variables. Returns
  /// nothing if descent is not possible or does not help.
  std::optional<AlignedVector<float>> warm_up(const Report& proceed);

  [[nodiscard]] optimize::Penalties penalties() const { return {l1_, l2_}; }

  /// After warm_up(): whether precondition() is possible, and likely to pay.
  bool prepare_preconditioner();

  /// An optimize::Preconditioner, by one pass of SVRG. It costs two gradients.
  bool precondition(std::span<const float> x, float step_multiplier, std::span<float> q);

 private:
  void note_shards(std::size_t shards);
  [[nodiscard]] float merge_weight(std::size_t j, float curvature_per_count) const;
  /// Returns the penalty of the new point.
  double merge_changes(Range range, std::span<const float> change, std::span<float> point) const;
  void for_each_variable(auto visit);

  const FeatureSpace& space_;
  Likelihood& likelihood_;
  Team& team_;
  // By variable.
  AlignedVector<float> base_rates_;
  /// The penalties; `l1_` is empty without that one.
  AlignedVector<float> l1_, l2_;
  /// How often its feature occurs with its own label. Empty with one shard.
  AlignedVector<float> counts_;
  /// Those of the present pass.
  AlignedVector<float> rates_;
  /// How many tokens have each variable's attribute, whatever their label.
  AlignedVector<float> occurrences_;
  /// The share of a weight that the penalty removes in one pass. Where the data says nothing, the
  /// error falls no faster than that.
  double shrinkage_per_pass_ = 0;
  /// How many descend at once, each unaware of the others.
  float shards_ = 1;
  std::uint16_t passes_ = 0;
};

}  // namespace suitei::crf
