#include "regression/solvers/dense/conjugate.h"

#include <algorithm>
#include <cmath>

namespace suitei::regression::detail {

LeastSquares::LeastSquares(const NormalEquations& equations)
    : problem(equations), factor(problem.factor()) {
  for (std::size_t response = 0; response < problem.responses; ++response) {
    weights.push_back(problem.solution(factor, response));
    floors.push_back(problem.rounding_floor(response, weights.back()));
    const double residual = factor.residual(response).high;
    // Nearly dependent columns, such as a smooth's, get weights so large that their rounding could
    // explain any residual. Residuals that are not small beside the response are real.
    const double most = problem.rounding_floor(response, problem.origins[response]) +
                        1e-9 * problem.centred_squares[response];
    squares.push_back(
        residual > std::min(floors.back(), most) && factor.rank() < problem.rows ? residual : 0);
  }
}

std::vector<DensePosterior> LeastSquares::posteriors() const {
  const auto axes = std::make_shared<const Axes>(factor, problem.estimability_slack());
  const double df = problem.observations - static_cast<double>(factor.rank());
  std::vector<DensePosterior> result;
  for (std::size_t response = 0; response < problem.responses; ++response) {
    result.emplace_back(axes, weights[response], df > 0 ? squares[response] / df : not_available,
                        df);
  }
  return result;
}

ConjugateFit::ConjugateFit(const NormalEquations& problem, const Cholesky& root, DoubleDouble scale,
                           const std::vector<bool>& pruned)
    : problem_(problem) {
  WideMatrix precision = problem.gram;
  root.add_square_to(precision, scale);
  std::vector<double> tolerances = problem.tolerances;
  std::vector<double> slack = problem.estimability_slack();
  for (std::size_t term = 0; term < problem.terms; ++term) {
    // A proper prior keeps a column unless it is lost in the rounding of the sums.
    if (root.is_kept(term)) tolerances[term] = 1e-30 * precision.high[term][term];
    if (!pruned.empty() && pruned[term]) tolerances[term] = slack[term] = HUGE_VAL;
  }
  factor_ = Cholesky(precision, tolerances);
  axes_ = std::make_shared<const Axes>(factor_, std::move(slack));

  flat_terms_ = 0;
  log_determinant_ratio_ = factor_.log_determinant();
  for (std::size_t term = 0; term < problem.terms; ++term) {
    if (!factor_.is_kept(term)) continue;
    if (root.is_kept(term)) {
      log_determinant_ratio_ -= std::log(scale.high) + 2 * std::log(root[term].high[term]);
    } else {
      ++flat_terms_;
    }
  }
}

DensePosterior ConjugateFit::posterior(std::size_t response, const NoisePrior& noise) const {
  const double count = problem_.observations - flat_terms_;
  noise.check_enough(count, problem_.observations);
  WideVector mean = weights(response);
  const double floor = problem_.rounding_floor(response, mean);
  const double squares = std::max(factor_.residual(response).high, floor);
  DensePosterior result(axes_, std::move(mean),
                        noise.variance(count, squares > floor ? squares : 0), noise.df(count));
  result.report.log_evidence =
      noise.log_marginal(count, squares) + (problem_.log_precisions - log_determinant_ratio_) / 2;
  if (!noise.sd) {
    result.report.noise_shape = result.df / 2;
    result.report.noise_rate = result.df / 2 * result.noise_variances[0];
  }
  return result;
}

}  // namespace suitei::regression::detail
