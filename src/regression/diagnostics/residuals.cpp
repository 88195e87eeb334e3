#include "regression/diagnostics/residuals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "suitei/regression/warning.h"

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

// Compares the mean absolute residuals, which heavy tails disturb little, of the quarters of the
// rows by fitted value. Both a large ratio and a gap of many standard errors are needed.
std::optional<Warning> doubt_about_spread(std::vector<std::pair<double, double>> pairs,
                                          const std::string& response) {
  constexpr double least_ratio = 1.6;
  constexpr double least_errors = 4;
  std::erase_if(pairs, [](const auto& pair) { return !std::isfinite(pair.first + pair.second); });
  if (pairs.size() < 40) return std::nullopt;
  std::ranges::sort(pairs);
  std::array<Moments, 4> quarters;
  for (std::size_t at = 0, quarter = 0; at < pairs.size(); ++at) {
    // Equal fitted values stay together.
    if (at > 0 && pairs[at].first != pairs[at - 1].first) quarter = 4 * at / pairs.size();
    quarters.at(quarter).merge({1, std::abs(pairs[at].second)});
  }
  std::vector<Moments> parts;
  std::ranges::copy_if(quarters, std::back_inserter(parts),
                       [](const Moments& part) { return part.count >= 10; });
  if (parts.size() < 2) return std::nullopt;
  const auto [least, most] = std::ranges::minmax_element(parts, {}, &Moments::mean);
  const auto variance = [](const Moments& part) {
    return part.squares / part.count / (part.count - 1);
  };
  const double size = std::max(-pairs.front().first, pairs.back().first);
  if (most->mean < std::max(least_ratio * least->mean, 1e-10 * size) ||
      most->mean - least->mean <= least_errors * std::sqrt(variance(*least) + variance(*most))) {
    return std::nullopt;
  }
  return warning::uneven_spread(fmt::format(
      "the residuals of {} average {:.3g} in size in one range of the fitted values and {:.3g} in "
      "a {} one, so prediction intervals are too narrow there; consider a missing term, a log "
      "response, precision weights or, for the coefficients, robust errors",
      printable(response), least->mean, most->mean, most > least ? "higher" : "lower"));
}

}  // namespace suitei::regression::detail
