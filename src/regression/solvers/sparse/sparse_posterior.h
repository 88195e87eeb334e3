#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/sparse/satterthwaite.h"
#include "regression/solvers/sparse/scale_search.h"

namespace suitei::regression::detail {

/// With several unknown scales no axes suit every component, so each has a sparse Cholesky factor
/// of its own.
class SparsePosterior final : public Posterior {
 public:
  /// Searches for the scales, unless an earlier fit of the same statistics has left them `known`.
  /// Throws InputError if those do not suit the equations.
  SparsePosterior(std::shared_ptr<const BlockDesign> design, const Totals& totals,
                  const NormalEquations& problem, std::size_t response, const FitOptions& options,
                  std::optional<Scales> known);
  /// Of equations whose noise has variance 1.
  SparsePosterior(std::shared_ptr<const BlockDesign> design, Equations equations,
                  const NormalEquations& problem, Scales scales, double degrees_of_freedom);
  // The factors point into the system.
  SparsePosterior(const SparsePosterior&) = delete;
  SparsePosterior& operator=(const SparsePosterior&) = delete;

  [[nodiscard]] WideMatrix means(const LinearForms& forms) const override;
  [[nodiscard]] std::vector<double> rough_leverages(const LinearForms& forms) const override;
  [[nodiscard]] Loadings loadings(const LinearForms& forms) const override;
  [[nodiscard]] double test_df(const LinearForms& forms, std::size_t given) const override;
  [[nodiscard]] CovarianceWith covariance_with(const LinearForms& fixed) const override;

  [[nodiscard]] const BlockDesign& design() const { return *design_; }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] const Scales& scales() const { return scales_; }

  [[nodiscard]] std::size_t likeliest_component() const;
  /// A component's inverted factor, and the mean that it gives each column's weight.
  [[nodiscard]] const SparseCholesky& inverse(std::size_t component) const {
    return factors_[component];
  }
  [[nodiscard]] std::vector<double> column_means(std::size_t component) const;

  /// At the posterior mean.
  [[nodiscard]] double residual_squares() const { return system_.residual_squares(mean_); }

  /// The trace of the smoother matrix of a curve, with its straight line.
  [[nodiscard]] double effective_df(const BlockDesign::Curve& curve) const;

  /// The prior covariance of a unit of a block, over the noise variance, row by row.
  [[nodiscard]] const double* block_covariance(std::size_t component, std::size_t block) const {
    return &scales_.parts[component].for_spreads[system_.start_of(block)];
  }

 private:
  [[nodiscard]] Marginals marginals(const LinearForms& forms) const override;
  [[nodiscard]] Matrix within_covariance(const LinearForms& forms) const override;
  [[nodiscard]] Sampler sampler(const LinearForms& forms) const override;

  const Satterthwaite& satterthwaite() const;
  /// Returns each component's least sum of squared residuals and penalty.
  std::vector<double> factor_components();
  /// The last step of construction: sets the dense terms' weights from those of the columns.
  void read_weights(const NormalEquations& problem, std::size_t response);
  /// The sum of the components' covariances over their noise variances, times `multiples`: as
  /// forms by columns, and as forms by forms.
  [[nodiscard]] Matrix covariance_with_columns(std::span<const SparseVector> forms,
                                               std::span<const double> multiples) const;
  [[nodiscard]] Matrix summed_covariance(const LinearForms& forms,
                                         std::span<const double> multiples) const;
  [[nodiscard]] double unseen_variance(std::size_t component, std::span<const Entry> x) const;

  std::shared_ptr<const BlockDesign> design_;
  System system_;
  Scales scales_;
  /// Inverted, one for each component.
  std::vector<SparseCholesky> factors_;
  /// Of the likeliest component's posterior precision. It is set only if large groups are crossed.
  std::vector<double> diagonal_;
  /// Of each column's weight.
  std::vector<double> mean_;
  /// Columns by components: the mean there, less the overall mean.
  Matrix offsets_;
  /// For each index of an unseen level: its block, and its place in a unit.
  std::vector<std::pair<std::size_t, std::size_t>> unseen_;

  /// Set for ml with group terms: whether it is REML.
  std::optional<bool> is_restricted_;
  mutable std::mutex mutex_;
  mutable std::optional<Satterthwaite> satterthwaite_;
};

}  // namespace suitei::regression::detail
