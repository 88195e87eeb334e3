#include "crf/tuning/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

namespace suitei::crf {
namespace {

constexpr double weakest_penalty = 1e-5;
constexpr double strongest_penalty = 1e5;
constexpr double infinite_cost = std::numeric_limits<double>::infinity();
constexpr Cost untried{infinite_cost, infinite_cost};

/// So that users can read the choice and type it.
double round_to_digits(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// The neighbour in the series ..., 0.1, 0.3, 1, 3, ...
double next_penalty(double penalty, int direction) {
  return round_to_digits(std::pow(10, (std::round(2 * std::log10(penalty)) + direction) / 2), 1);
}

/// The costs met so far along one penalty.
class Line {
 public:
  explicit Line(std::function<Cost(double)> cost) : cost_(std::move(cost)) {}

  /// Returns whether `penalty` is the best so far.
  bool visit(double penalty) {
    if (!costs_.contains(penalty)) costs_[penalty] = cost_(penalty);
    return best() == penalty;
  }

  /// Goes on from `penalty` until `patience` steps in a row bring nothing better.
  void walk(double penalty, int direction, int patience) {
    for (int failures = 0; failures < patience;) {
      penalty = next_penalty(penalty, direction);
      if (penalty < weakest_penalty || penalty > strongest_penalty) return;
      failures = visit(penalty) ? 0 : failures + 1;
    }
  }

  /// Walks down from `start`, and up if that did not help.
  void descend(double start, int patience) {
    visit(start);
    walk(start, -1, patience);
    if (best() == start) walk(start, 1, patience);
  }

  /// Tries the lowest point of the parabola through the best penalty and its neighbours.
  void refine() {
    const auto middle = costs_.find(best());
    if (middle == costs_.begin() || std::next(middle) == costs_.end()) return;
    const auto relative = [&](auto point) {
      return std::pair(std::log(point->first / middle->first),
                       point->second.first - middle->second.first);
    };
    const auto [left, left_rise] = relative(std::prev(middle));
    const auto [right, right_rise] = relative(std::next(middle));
    const double shift = (left_rise * right * right - right_rise * left * left) /
                         (left_rise * right - right_rise * left) / 2;
    if (std::abs(shift) > 0.15) visit(round_to_digits(middle->first * std::exp(shift), 2));
  }

  /// Of equals, the strongest.
  [[nodiscard]] double best() const {
    return std::ranges::min_element(costs_.rbegin(), costs_.rend(), {},
                                    [](const auto& point) { return point.second; })
        ->first;
  }
  [[nodiscard]] Cost best_cost() const { return costs_.at(best()); }

 private:
  std::function<Cost(double)> cost_;
  std::map<double, Cost> costs_;
};

}  // namespace

// Strong penalties come first, as they are the quickest to fit. The cost of a c1 is that of its
// best c2, which is looked for near the best of the c1 before.
void search_penalties(SearchSpace space,
                      const std::function<std::optional<Cost>(Penalties)>& cost) {
  std::ranges::sort(space.c1);
  std::ranges::sort(space.c2, std::greater{});
  const int patience = space.is_smooth ? 1 : 2;
  std::optional<double> last_c2;
  Line along_c1([&](double c1) {
    Line along_c2([&](double c2) { return cost({c1, c2}).value_or(untried); });
    if (!space.c2.empty()) {
      for (const double c2 : space.c2) along_c2.visit(c2);
      std::ranges::reverse(space.c2);
    } else if (!last_c2) {
      along_c2.descend(1, patience);
      along_c2.refine();
    } else {
      along_c2.visit(*last_c2);
      along_c2.walk(*last_c2, -1, 1);
    }
    last_c2 = along_c2.best();
    return along_c2.best_cost();
  });
  for (const double c1 : space.c1) along_c1.visit(c1);
  if (!space.c1.empty()) return;
  along_c1.visit(0);
  along_c1.walk(0.03, 1, patience);
}

}  // namespace suitei::crf
