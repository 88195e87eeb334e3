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
  std::unique_ptr<lattice::Batch<Real>> paths;
};

/// Returns the weighted negative log-likelihood of the batches at `memory.weights`, and if asked
/// overwrites `memory.gradient`. Returns nothing if the weights are too extreme for scaled
/// recurrences in this precision.
[[nodiscard]] std::optional<double> run_kernel(const Batches& batches, KernelMemory<float>& memory,
                                               bool with_gradient);
[[nodiscard]] std::optional<double> run_kernel(const Batches& batches, KernelMemory<double>& memory,
                                               bool with_gradient);

}  // namespace suitei::crf
