#include "regression/diagnostics/residuals.h"

#include <utility>

#include "regression/reweighting/family_fit.h"
#include "regression/reweighting/outcomes.h"

namespace suitei::regression::detail {
namespace {

Residuals working_residuals(const Fitted& fitted, Predictor& slice, const Chunk& chunk) {
  const Basis& basis = fitted.layout().basis();
  const std::vector<Outcome> outcomes = read_outcomes(basis, chunk, slice.rows());
  const WideMatrix means = slice.means(0);
  const double* offsets = basis.offset ? slice.offset().high : nullptr;
  Residuals residuals{slice, 0, {}, {}, {}};
  std::vector<double> weights(outcomes.size());
  for (std::size_t row = 0; row < outcomes.size(); ++row) {
    if (!slice.is_usable(row) || outcomes[row].precision == 0) continue;
    const double eta = means.high[0][row] + (offsets != nullptr ? offsets[row] : 0);
    const Working work =
        fitted.family->likelihood->work(outcomes[row], eta, fitted.family->parameters);
    weights[row] = work.floored_weight();
    residuals.rows.push_back(row);
    residuals.fitted.push_back(eta);
    residuals.values.push_back(work.score / weights[row]);
    residuals.outcomes.push_back(outcomes[row]);
  }
  slice.reweight(std::move(weights));
  return residuals;
}

}  // namespace

// The kernels of a sampled posterior have a share of the Normal approximation's variance.
double leverage_of(const Fitted& fitted, const Projection& projection, std::size_t row) {
  return projection.leverage(row) / (fitted.family ? fitted.family->kernel_variance : 1);
}

void for_each_residuals(const Fitted& fitted, const Chunk& chunk,
                        const std::function<void(const Residuals&)>& visit,
                        std::vector<std::optional<std::size_t>> positions) {
  const Basis& basis = fitted.layout().basis();
  if (positions.empty()) positions = leading_positions(basis, basis.inputs.size());
  Predictor slice(fitted, std::move(positions), chunk.rows);
  for_each_residuals(fitted, slice, chunk, visit);
}

void for_each_residuals(const Fitted& fitted, Predictor& slice, const Chunk& chunk,
                        const std::function<void(const Residuals&)>& visit) {
  const Basis& basis = fitted.layout().basis();
  slice.for_each_slice(chunk, [&] {
    if (fitted.family) {
      visit(working_residuals(fitted, slice, chunk));
      return;
    }
    for (std::size_t response = 0; response < fitted.responses.size(); ++response) {
      Residuals residuals{slice, response, {}, {}, {}};
      const WideMatrix means = slice.means(response);
      const ConstWideRun observed = slice.observed(response);
      const double* offsets = basis.offset ? slice.offset().high : nullptr;
      for (std::size_t row = 0; row < slice.rows().count(); ++row) {
        if (!slice.is_usable(row)) continue;
        residuals.rows.push_back(row);
        residuals.fitted.push_back(means.high[0][row] + (offsets != nullptr ? offsets[row] : 0));
        residuals.values.push_back((observed[row] - means[0][row]).high);
      }
      visit(residuals);
    }
  });
}

}  // namespace suitei::regression::detail
