#pragma once

#include <cstddef>
#include <optional>

#include "base/memory.h"
#include "crf/train/objective/batches.h"
#include "lattice/batched/batch.h"

namespace suitei::crf {

/// One thread's copy of its variables, and the kernel's working memory.
template <class Real>
struct KernelMemory {
  AlignedVector<Real> weights;
  AlignedVector<Real> gradient;
  /// Empty unless descent is anchored.
  AlignedVector<Real> anchor, drift;
  /// All the paths, and those at the anchor or that agree with labels that are partly known.
  std::unique_ptr<lattice::Batch<Real>> paths, targets;
  lattice::VaryingSteps<Real> steps;
};

/// Returns the weighted negative log-likelihood of the batches at `memory.weights`, and if asked
/// overwrites `memory.gradient`. Returns nothing if the weights are too extreme for scaled
/// recurrences in this precision.
[[nodiscard]] std::optional<double> run_kernel(const Batches& batches, KernelMemory<float>& memory,
                                               bool with_gradient);
[[nodiscard]] std::optional<double> run_kernel(const Batches& batches, KernelMemory<double>& memory,
                                               bool with_gradient);

/// Stochastic descent: after each batch in `order`, adds its gradient times `memory.gradient`,
/// which holds minus each weight's rate, to `memory.weights`. Returns the losses met, or fails
/// likewise. With an anchor, the batch's gradient there is taken off, and each sighting of a weight
/// adds its drift; every label must then be known, and the transitions plain.
[[nodiscard]] std::optional<double> run_descent(const Batches& batches, KernelMemory<float>& memory,
                                                std::span<const std::uint32_t> order);

}  // namespace suitei::crf
