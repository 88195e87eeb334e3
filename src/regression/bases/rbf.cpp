// rbf(x, count, from, to, width): Gaussian bumps at even steps.

#include <fmt/core.h>

#include <cmath>

#include "regression/bases/binder.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {

Variable bind_rbf(const Syntax& call, Binder& binder) {
  const auto arguments = match_arguments(call, {"x", "count", "from", "to", "width"}, 2,
                                         "rbf(x, count) or rbf(x, count, from, to, width)");
  const std::size_t count =
      count_argument(*arguments[1], "rbf()'s count", 2, limits::regression_terms);
  const Interval range = binder.range(call, *arguments[0], arguments[2], arguments[3]);
  const double spacing = (range.to - range.from) / static_cast<double>(count - 1);
  double width = spacing > 0 ? spacing : 1;
  if (arguments[4] != nullptr) width = positive_argument(*arguments[4], "a width");

  const auto name = [label = spell(call)](std::size_t index) {
    return fmt::format("{}[{}]", label, index + 1);
  };
  const auto write = [=](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    for (std::size_t index = 0; index < count; ++index) {
      const double offset = static_cast<double>(index) * spacing;
      std::transform(x.high, x.high + rows, block.plain(first + index), [&](double value) {
        const double distance = (value - range.from - offset) / width;
        return std::isfinite(value) ? std::exp(-distance * distance / 2) : value;
      });
    }
  };
  return binder.expand(*arguments[0], {count, name, write, Expansion::Kind::alike});
}

}  // namespace suitei::regression::detail
