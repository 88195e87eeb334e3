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
  /// Empty but for SVRG; see SgdPass.
  AlignedVector<Real> snapshot, correction;
  /// All the paths, and those at the snapshot or that agree with labels that are partly known.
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

/// A part of one thread's SgdPass: the batches in `order`. It moves `memory.weights`, and takes
/// minus each weight's rate from `memory.gradient`. Returns the losses met, or fails likewise; only
/// the last part looks at every weight. With a snapshot, every label must be known, and the
/// transitions plain.
[[nodiscard]] std::optional<double> run_descent(const Batches& batches, KernelMemory<float>& memory,
                                                std::span<const std::uint32_t> order, bool is_last);

}  // namespace suitei::crf
