#include "regression/diagnostics/residuals.h"

#include <utility>

namespace suitei::regression::detail {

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
