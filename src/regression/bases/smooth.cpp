// s(x, k, from, to): a natural cubic spline on k knots.
//
// Its first column is x. The others are the waves of a Spline, whose weights are shrunk. Where x
// has a long tail, no one roughness may suit both the bulk and the tail. The logarithm of x and the
// waves of a spline in that then follow, with a scale of their own.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <span>

#include "regression/bases/binder.h"

namespace suitei::regression::detail {
namespace {

constexpr std::size_t usual_knots = 24;

// The k - 2 waves that, with a line, span the natural cubic splines on k knots. Each is zero at
// both ends.
//
// A spline's roughness, the integral of f''^2, is g'Bg, where g holds f'' at the inner knots and B
// is tridiagonal (Green and Silverman, 1994, section 2.1). On even knots the eigenvectors of B are
// sines. Wave j has a sine of j half-periods as its g, scaled so that the roughness of a sum of
// waves is proportional to the sum of their squared weights. On uneven knots g is also divided by
// the root of the local gap, which matches the diagonal of B exactly and the rest nearly.
class Spline {
 public:
  // The knots are shares of `range`. Within this class they are one unit apart on average.
  Spline(std::span<const double> knots, Interval range)
      : origin_(range.from), last_(static_cast<double>(knots.size() - 1)) {
    scale_ = last_ / (range.to > range.from ? range.to - range.from : 1);
    for (const double knot : knots) knots_.push_back(knot * last_);
    for (std::size_t knot = 1; knot < knots.size(); ++knot)
      gaps_.push_back(knots_[knot] - knots_[knot - 1]);
    for (std::size_t wave = 1; wave < gaps_.size(); ++wave) {
      const double angle = std::numbers::pi * static_cast<double>(wave) / last_;
      const double amplitude = -1 / std::sqrt((2 + std::cos(angle)) / 3);
      std::vector<double> second(knots.size());
      for (std::size_t knot = 1; knot < gaps_.size(); ++knot) {
        second[knot] = amplitude * std::sin(angle * static_cast<double>(knot)) /
                       std::sqrt((gaps_[knot - 1] + gaps_[knot]) / 2);
      }
      waves_.push_back({integrate_twice(second), std::move(second)});
    }
  }

  // From 0 at the first knot to k - 1 at the last.
  [[nodiscard]] double place(double x) const { return (x - origin_) * scale_; }

  // Writes the waves at `x` to the columns from `first` on. Beyond the knots they are straight.
  void write(std::span<const double> x, Block& block, std::size_t first) const {
    // The knot on the left, and what the values and f'' there and at the next are multiplied by.
    struct Stencil {
      std::size_t left;
      double before, after, second_before, second_after;
    };
    const auto cubic = [](double t) { return t < 0 ? -t : t > 1 ? 0 : t * (t * t - 1); };
    std::vector<Stencil> stencils;
    stencils.reserve(x.size());
    for (const double value : x) {
      const double at = place(value);
      const std::size_t left =
          std::upper_bound(knots_.begin() + 1, knots_.end() - 1, at) - knots_.begin() - 1;
      const double t = (at - knots_[left]) / gaps_[left];
      const double factor = gaps_[left] * gaps_[left] / 6;
      stencils.push_back({left, 1 - t, t, factor * cubic(1 - t), factor * cubic(t)});
    }
    for (const Wave& wave : waves_) {
      std::ranges::transform(stencils, block.plain(first++), [&](const Stencil& s) {
        return s.before * wave.values[s.left] + s.after * wave.values[s.left + 1] +
               s.second_before * wave.second[s.left] + s.second_after * wave.second[s.left + 1];
      });
    }
  }

 private:
  // f and f'' at each knot.
  struct Wave {
    std::vector<double> values;
    std::vector<double> second;
  };

  // At each inner knot the slope of the chords changes by that row of Bg. The line through the two
  // ends is then taken off.
  [[nodiscard]] std::vector<double> integrate_twice(std::span<const double> second) const {
    std::vector<double> values(knots_.size());
    double slope = 0;
    for (std::size_t knot = 1; knot < gaps_.size(); ++knot) {
      slope += gaps_[knot - 1] * (second[knot - 1] + 2 * second[knot]) / 6 +
               gaps_[knot] * (2 * second[knot] + second[knot + 1]) / 6;
      values[knot + 1] = values[knot] + gaps_[knot] * slope;
    }
    for (std::size_t knot = 0; knot < values.size(); ++knot)
      values[knot] -= values.back() * (knots_[knot] / last_);
    return values;
  }

  double origin_;
  double last_;
  double scale_;
  std::vector<double> knots_;
  std::vector<double> gaps_;
  std::vector<Wave> waves_;
};

}  // namespace

Variable bind_smooth(const Syntax& call, Binder& binder) {
  const auto arguments = match_arguments(call, {"x", "k", "from", "to"}, 1,
                                         "s(x), s(x, k), s(x, k, from, to) or s(x, by = f)");
  const std::size_t wanted = arguments[1] == nullptr
                                 ? usual_knots
                                 : count_argument(*arguments[1], "the number of knots", 3, 1000);
  const Interval range = binder.range(call, *arguments[0], arguments[2], arguments[3]);
  const Knots knots = arguments[2] == nullptr ? binder.knots(call, wanted) : even_knots(wanted);
  const std::size_t count = knots.plain.size() - 1;
  const auto plain = std::make_shared<const Spline>(knots.plain, range);
  std::shared_ptr<const Spline> logarithmic;
  if (!knots.logarithmic.empty()) {
    logarithmic = std::make_shared<const Spline>(
        knots.logarithmic, Interval{knots.logarithm(range.from), knots.logarithm(range.to)});
  }

  const auto name = [label = spell(call), count](std::size_t index) {
    if (index % count == 0) return label + (index == 0 ? "[linear]" : "[log]");
    return fmt::format("{}[{}{}]", label, index > count ? "log " : "", index % count);
  };
  const auto write = [=](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    block.copy(first, x, rows);
    plain->write({x.high, rows}, block, first + 1);
    if (!logarithmic) return;
    const std::span logs(block.plain(first + count), rows);
    std::transform(x.high, x.high + rows, logs.begin(),
                   [&](double value) { return knots.logarithm(value); });
    logarithmic->write(logs, block, first + count + 1);
    // The logarithm itself rises by four times the first wave's height, (k - 1)^2 / pi^2, so that
    // it is shrunk far less than any wave.
    const double slope = 4 * static_cast<double>(count) / (std::numbers::pi * std::numbers::pi);
    for (double& value : logs) value = slope * logarithmic->place(value);
  };
  Expansion expansion(logarithmic ? 2 * count : count, name, write, Expansion::Kind::smooth);
  expansion.second_block = count;
  expansion.has_scale_by_cell = !binder.facts().smooths_are_plain_terms;
  expansion.may_take_more_knots = arguments[1] == nullptr && arguments[2] == nullptr;
  return binder.expand(*arguments[0], std::move(expansion));
}

}  // namespace suitei::regression::detail
