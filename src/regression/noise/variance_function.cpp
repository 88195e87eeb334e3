#include "regression/noise/variance_function.h"

#include <algorithm>

namespace suitei::regression::detail {

Hat locate_value(const Covariate& covariate, double value) {
  const std::vector<double>& knots = covariate.knots;
  if (knots.empty()) return {static_cast<std::uint32_t>(value), 0};
  std::uint32_t index = 0;
  for (std::size_t knot = 1; knot + 1 < knots.size(); ++knot) index += value >= knots[knot] ? 1 : 0;
  const double share = (value - knots[index]) / (knots[index + 1] - knots[index]);
  return {index, share > 0 ? std::min(share, 1.0) : 0};
}

}  // namespace suitei::regression::detail
