#include "report/regression_sections.h"

#include <fmt/core.h>

#include <cmath>

namespace suitei::regression {

std::string figure(double value, int digits) {
  return std::isnan(value) ? "NA" : fmt::format("{:.{}g}", value + 0.0, digits);
}

std::string describe_rows(std::uint64_t rows, std::uint64_t dropped) {
  const std::string text = fmt::format("{} {}", rows, rows == 1 ? "row" : "rows");
  return dropped == 0 ? text : fmt::format("{} ({} more dropped as incomplete)", text, dropped);
}

}  // namespace suitei::regression
