#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/blocks/level_coding.h"
#include "regression/solvers/dense/conjugate.h"

namespace suitei::regression::detail {

/// Least squares, with the equations that it refers to. Every fit starts with it, since it gives
/// the rank, names the dependent terms and tells an exact fit.
struct FirstFit {
  FirstFit(const Totals& totals, const Selection& selection);
  explicit FirstFit(NormalEquations equations) : problem(std::move(equations)), fit(problem) {}
  FirstFit(const FirstFit&) = delete;
  FirstFit& operator=(const FirstFit&) = delete;

  NormalEquations problem;
  LeastSquares fit;
};

enum class Solver : std::uint8_t { dense, sparse };

/// Everything that is decided before either solver runs: the prior, how the levels are coded, and
/// which solver each response gets.
struct SolverPlan {
  /// Throws InvalidArgument if the prior does not suit the formula.
  SolverPlan(const Totals& totals, const Selection& selection, FitOptions given);

  [[nodiscard]] bool uses(Solver solver) const { return std::ranges::count(solvers, solver) > 0; }
  /// Of the dense terms.
  [[nodiscard]] const NormalEquations& problem() const {
    return without_levels_ ? *without_levels_ : first->problem;
  }

  /// The weak prior has become the adaptive one if the rows cannot estimate the plain terms.
  FitOptions options;
  LevelCoding coding;
  /// The first fit leaves out sparse levels if they are many.
  bool is_first_whole;
  std::unique_ptr<const FirstFit> first;
  /// Of the first fit's terms, under the weak prior.
  WideVector plain_scales;
  /// Null if there is no scale to learn, and no sparse column.
  std::shared_ptr<const BlockDesign> design;
  /// One for each response.
  std::vector<Solver> solvers;

 private:
  void make_design(const Totals& totals);
  [[nodiscard]] bool rows_estimate_plain_terms(const Totals& totals, const Selection& selection);
  void choose_solvers(const Totals& totals, const Selection& selection);

  std::optional<NormalEquations> without_levels_;
};

/// Nothing for a prior that has no blocks with scales of their own.
[[nodiscard]] std::optional<PlainTerms> plain_terms_of(const FitOptions& options);

}  // namespace suitei::regression::detail
