// fourier(x, order, period): the sine and cosine of each harmonic.

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/text.h"
#include "regression/bases/binder.h"
#include "suitei/limits.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Exact at the quarter turns, so that a harmonic that vanishes on every row is seen to vanish.
std::pair<double, double> sine_and_cosine(double turns) {
  if (!std::isfinite(turns)) return {NAN, NAN};
  const double quarters = std::round(4 * turns);
  const double angle = (turns - quarters / 4) * 2 * std::numbers::pi;
  const std::array<double, 4> cycle = {std::sin(angle), std::cos(angle), -std::sin(angle),
                                       -std::cos(angle)};
  const auto phase = static_cast<std::size_t>(quarters + 8);
  return {cycle[phase % 4], cycle[(phase + 1) % 4]};
}

}  // namespace

Variable bind_fourier(const Syntax& call, Binder& binder) {
  const auto arguments =
      match_arguments(call, {"x", "order", "period"}, 3, "fourier(x, order, period)");
  const std::size_t order =
      count_argument(*arguments[1], "an order", 0, limits::regression_terms / 2);
  const double period = positive_argument(*arguments[2], "a period");
  if (binder.unit_of(*arguments[0]) == 1 && period < 400) {
    binder.warn(warning::time_unit(
        fmt::format("{} has a period of {} seconds; for days, write days({})",
                    printable(spell(call)), period, printable(spell(*arguments[0])))));
  }

  const auto name = [label = spell(call)](std::size_t index) {
    return fmt::format("{}[{}{}]", label, index % 2 == 0 ? "sin" : "cos", index / 2 + 1);
  };
  const auto write = [=](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    for (std::size_t harmonic = 1; harmonic <= order; ++harmonic) {
      double* sines = block.plain(first + 2 * harmonic - 2);
      double* cosines = block.plain(first + 2 * harmonic - 1);
      for (std::size_t row = 0; row < rows; ++row) {
        const double phase = static_cast<double>(harmonic) * std::fmod(x.high[row], period);
        std::tie(sines[row], cosines[row]) = sine_and_cosine(std::fmod(phase, period) / period);
      }
    }
  };
  return binder.expand(*arguments[0], {2 * order, name, write, Expansion::Kind::alike});
}

}  // namespace suitei::regression::detail
