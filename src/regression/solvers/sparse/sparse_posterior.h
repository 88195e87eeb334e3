#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/random.h"
#include "regression/solvers/sparse/scale_search.h"

namespace suitei::regression::detail {

/// A linear function of the weights of a System. An index from ScaleMixture::fresh() stands for a
/// unit that the rows never showed, which has only its prior.
using Functional = std::vector<Entry>;

/// The posterior of the weights: a Normal law for each part of the Scales, given the noise.
class ScaleMixture {
 public:
  /// Throws InputError if the scales do not suit the system.
  ScaleMixture(std::unique_ptr<const System> system, Scales scales);

  [[nodiscard]] const System& system() const { return *system_; }
  [[nodiscard]] const Scales& scales() const { return scales_; }
  [[nodiscard]] std::size_t size() const { return parts_.size(); }
  [[nodiscard]] std::span<const double> weights() const { return mean_; }
  /// As in System::Solution.
  [[nodiscard]] double squares(std::size_t part) const { return parts_[part].squares; }

  /// The index of the first weight of an unseen unit of a block.
  [[nodiscard]] static std::uint32_t fresh(std::size_t columns, std::span<const ScaledBlock> blocks,
                                           std::size_t block);

  [[nodiscard]] double mean(const Functional& x) const;

  /// For each function and part: its mean less the overall one, and its variance over the noise's.
  void project(std::span<const Functional> functions, Matrix& offsets, Matrix& leverages) const;

  /// Within one part, over the noise variance: the covariance of every weight with `x`.
  [[nodiscard]] std::vector<double> covariances(std::size_t part, const Functional& x) const {
    return parts_[part].factor.inverse_times(x);
  }

  /// The weights of one part, less the overall mean.
  [[nodiscard]] std::vector<double> draw_errors(std::size_t part, double noise_sd,
                                                Random& random) const;

 private:
  struct Part {
    SparseCholesky factor;
    double squares;
  };

  [[nodiscard]] double fresh_variance(std::size_t part, std::span<const Entry> x) const;

  std::unique_ptr<const System> system_;
  Scales scales_;
  std::vector<Part> parts_;
  std::vector<double> mean_;
  /// Weights by parts.
  Matrix offsets_;
  /// For each fresh index: its block, and its place in a unit.
  std::vector<std::pair<std::size_t, std::size_t>> fresh_;
};

/// x . weights, where fresh units count as zero.
[[nodiscard]] double evaluate(const Functional& x, std::span<const double> weights);

}  // namespace suitei::regression::detail
