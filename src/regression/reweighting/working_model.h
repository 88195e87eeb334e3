#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "regression/priors/coefficient_prior.h"
#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/sparse/mixed_equations.h"

/// Each step of a fit replaces the likelihood by the Normal one that has the same gradient and
/// information: the working model. Its response is the working residual, and its noise is 1.
namespace suitei::regression::detail {

/// Where each column of the sums has its weight in Position::weights: the numbers, the constant,
/// and then each grouping's inner numbers, cell by cell.
class WeightPlaces {
 public:
  explicit WeightPlaces(const Totals& totals);

  [[nodiscard]] std::size_t size() const { return starts_.back(); }
  [[nodiscard]] std::size_t start(std::size_t grouping) const { return starts_[grouping]; }
  [[nodiscard]] std::size_t of(const Site& site) const;

 private:
  std::shared_ptr<const Scheme> scheme_;
  std::vector<std::size_t> starts_;
};

/// All the weights of a fit, or a step in them, in the three forms that have a use.
struct Position {
  void add(double multiple, const Position& step);

  /// For the linear predictor. NaN marks an absorbed level whose rows are left out.
  std::vector<double> weights;
  /// Of the BlockDesign's columns, for their prior. The intercept's means nothing, as the centres
  /// move from step to step.
  std::vector<double> columns;
  /// Of the raw terms.
  std::vector<double> coefficients;
};

/// What all the steps share. The rank, the standardisation and the prior come from sums without
/// working weights, so the objective stays the same while those change.
struct WorkingModel {
  /// Throws InvalidArgument for options that only the family gaussian has.
  WorkingModel(std::shared_ptr<const Totals> sums, const FitOptions& options);

  [[nodiscard]] const Basis& basis() const { return reference->layout.basis(); }
  [[nodiscard]] Position zeros() const;

  std::shared_ptr<const Totals> reference;
  Selection selection;
  NormalEquations problem;
  WeightPlaces places;
  /// The response's spread under the identity link, and otherwise 1.
  double unit = 1;
  CoefficientPrior prior;
  std::shared_ptr<const BlockDesign> design;
  /// For each term, whether the design has it.
  std::vector<bool> is_kept;
};

/// The working model at one position.
struct Linearisation {
  /// `at` are the position's coefficients, where the prior is taken.
  Linearisation(std::shared_ptr<const WorkingModel> shared, std::shared_ptr<const Totals> sums,
                std::vector<double> at, double prior_strength = 1);

  /// Of the log posterior, in the design's columns.
  [[nodiscard]] std::vector<double> gradient(const Variances& variances,
                                             std::span<const double> columns) const;
  /// A step in the columns, with the best step in any absorbed effects.
  [[nodiscard]] Position step_of(std::vector<double> columns) const;
  /// What the latter alone takes from the working residuals' sum of squares.
  [[nodiscard]] double absorbed_decrement() const;

  /// The equations with this right-hand side, and this sum of squares of the response.
  [[nodiscard]] Equations equations_with(std::span<const double> right, double squares) const;
  /// Of the terms that the design has, if it has no blocks.
  [[nodiscard]] Cholesky dense_factor() const;

  std::shared_ptr<const WorkingModel> model;
  std::shared_ptr<const Totals> totals;
  std::vector<double> coefficients;
  /// Both have the prior of the plain terms.
  NormalEquations problem;
  System system;
};

/// Every entry, by its index.
[[nodiscard]] SparseVector as_entries(std::span<const double> values);

}  // namespace suitei::regression::detail
