#pragma once

#include <cstddef>
#include <optional>

#include "base/memory.h"
#include "crf/training/batches.h"

namespace suitei::crf {

/// The label count padded to the vector width that the kernel will use.
[[nodiscard]] std::size_t kernel_stride(std::size_t labels);

/// One thread's copy of its variables, and the kernel's working memory.
template <class Real>
struct KernelMemory {
  AlignedVector<Real> weights;
  AlignedVector<Real> gradient;
  AlignedVector<Real> scratch;
  AlignedVector<double> transition_sums;
};

/// Returns the weighted negative log-likelihood of the batches at `memory.weights`, and if asked
/// overwrites `memory.gradient`. Returns nothing if the weights are too extreme for scaled
/// recurrences in this precision.
[[nodiscard]] std::optional<double> run_kernel(const Batches& batches, KernelMemory<float>& memory,
                                               bool with_gradient);
[[nodiscard]] std::optional<double> run_kernel(const Batches& batches, KernelMemory<double>& memory,
                                               bool with_gradient);

}  // namespace suitei::crf
