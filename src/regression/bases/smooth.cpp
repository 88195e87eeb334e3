// s(x, k, from, to): a natural cubic spline on k evenly spaced knots.
//
// Its first column is x. Column j is the spline through a sine wave of j half-periods at the knots.
// Sines are the eigenvectors of the tridiagonal matrices that relate a spline's values, its second
// derivatives and its roughness, so the integral of f''^2 is the plain sum of their squared
// weights.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "regression/bases/binder.h"

namespace suitei::regression::detail {
namespace {

constexpr std::size_t usual_knots = 24;

// At knots one unit apart: the values, and the second derivatives over 6.
struct KnotValues {
  std::vector<double> values;
  std::vector<double> bends;

  KnotValues(std::size_t knots, std::size_t wave) {
    const double angle =
        std::numbers::pi * static_cast<double>(wave) / static_cast<double>(knots - 1);
    const double roughness = (2 + std::cos(angle)) / 3;
    for (std::size_t knot = 0; knot < knots; ++knot) {
      const double sine = std::sin(angle * static_cast<double>(knot));
      bends.push_back(-sine / std::sqrt(roughness) / 6);
      values.push_back(sine * std::sqrt(roughness) / (2 - 2 * std::cos(angle)));
    }
  }

  // Beyond the knots, the tangent at the nearer end.
  [[nodiscard]] double at(double place) const {
    const auto last = static_cast<double>(values.size() - 1);
    const auto left = static_cast<std::size_t>(std::clamp(place, 0.0, last - 1));
    const double after = place - static_cast<double>(left);
    const double before = 1 - after;
    const auto cubic = [](double share) {
      return share < 0 ? -share : share * (share * share - 1);
    };
    return before * values[left] + after * values[left + 1] +
           (place < 0 ? 0 : cubic(before) * bends[left]) +
           (place > last ? 0 : cubic(after) * bends[left + 1]);
  }
};

}  // namespace

Variable bind_smooth(const Syntax& call, Binder& binder) {
  const auto arguments =
      match_arguments(call, {"x", "k", "from", "to"}, 1, "s(x), s(x, k) or s(x, k, from, to)");
  const std::size_t knots = arguments[1] == nullptr
                                ? usual_knots
                                : count_argument(*arguments[1], "the number of knots", 3, 1000);
  const Interval range = binder.range(call, *arguments[0], arguments[2], arguments[3]);
  const double span = range.to > range.from ? range.to - range.from : 1;
  std::vector<KnotValues> waves;
  for (std::size_t wave = 1; wave + 1 < knots; ++wave) waves.emplace_back(knots, wave);

  const auto name = [label = spell(call)](std::size_t index) {
    return index == 0 ? label + "[linear]" : fmt::format("{}[{}]", label, index);
  };
  const auto write = [=](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    block.copy(first, x, rows);
    const double scale = static_cast<double>(knots - 1) / span;
    for (const KnotValues& wave : waves) {
      std::transform(x.high, x.high + rows, block.plain(++first), [&](double value) {
        return std::isfinite(value) ? wave.at((value - range.from) * scale) : value;
      });
    }
  };
  return binder.expand(*arguments[0], {knots - 1, name, write, Expansion::Kind::smooth});
}

}  // namespace suitei::regression::detail
