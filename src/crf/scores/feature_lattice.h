#pragma once

#include <memory>

#include "crf/scores/edges.h"
#include "lattice/exact/lattice.h"

namespace suitei::crf {

using lattice::Lattice;

/// The lattice of one sequence's features under one weight vector.
class FeatureLattice : public Lattice {
 public:
  /// The potentials and whatever `input` views must stay alive and unchanged.
  void load(const Potentials& potentials, const Observations& input);
  /// The paths of `mean` under a posterior draw, which adds changes[cell * stride] to each state
  /// score. As after narrow(), log_partition() is relative.
  void perturb(const FeatureLattice& mean, const Potentials& draw, const double* changes,
               std::size_t stride);

  /// Adds `scale` times the gradient of loss(part): the expected feature counts less the part's.
  /// Call it at most once after forward() of both, and not after marginals().
  void add_gradient(Lattice& part, double scale, std::span<double> gradient);

 private:
  const Edges* start(const Potentials& potentials, const Observations& input);
  void add_transition_counts(Lattice& paths, double scale, double* gradient) const;

  const Potentials* potentials_ = nullptr;
  Observations input_;
  /// On the heap, so that the lattice may move.
  std::unique_ptr<Edges> edges_;
  std::vector<double> residuals_;
};

}  // namespace suitei::crf
