#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regression/priors/slope_prior.h"
#include "regression/solvers/sparse/mixed_equations.h"

namespace suitei::regression::detail {

/// The cavities of some weights that share a SlopePrior, as they settle.
class Cavities {
 public:
  /// Their variances start at `first`. `observations` is what each weight has to itself.
  Cavities(std::span<const std::uint32_t> columns, std::size_t first, double observations)
      : columns_(columns), first_(first), observations_(observations) {}

  /// Measures them in the posterior that `variances` gave, whose factor has been inverted. Returns
  /// the largest change in a z-score.
  double refresh(const SparseCholesky& inverse, std::span<const double> weights, double noise_sd,
                 const Variances& variances);

  /// Null until they are first measured.
  [[nodiscard]] const SlopePrior* prior() const { return prior_ ? &*prior_ : nullptr; }

 private:
  std::span<const std::uint32_t> columns_;
  std::size_t first_;
  double observations_;
  int refreshes_ = 0;
  std::vector<Cavity> cavities_;
  std::optional<SlopePrior> prior_;
};

}  // namespace suitei::regression::detail
