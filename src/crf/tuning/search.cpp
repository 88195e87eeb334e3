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
  Line(bool is_smooth, std::function<Cost(double)> cost)
      : is_smooth_(is_smooth), cost_(std::move(cost)) {}

  /// Returns whether `penalty` is the best so far.
  bool visit(double penalty) {
    if (!costs_.contains(penalty)) costs_[penalty] = cost_(penalty);
    return best() == penalty;
  }

  /// Goes on from `penalty` while that pays. A smooth cost that has nearly stopped falling is near
  /// its minimum, whereas a count of errors is noisy and gets a second chance.
  void walk(double penalty, int direction, double least = weakest_penalty) {
    constexpr double worthwhile_gain = 0.005;
    for (int failures = 0; failures < (is_smooth_ ? 1 : 2);) {
      const double before = costs_.at(penalty).first;
      penalty = next_penalty(penalty, direction);
      if (penalty < least || penalty > strongest_penalty) return;
      const bool is_best = visit(penalty);
      const double needed = is_smooth_ ? (1 - worthwhile_gain) * before : before;
      const bool pays = (is_smooth_ || is_best) && costs_.at(penalty).first < needed;
      failures = pays ? 0 : failures + 1;
    }
  }

  /// Walks one way from `start`, and the other if that did not help.
  void descend(double start, int direction, double least = weakest_penalty) {
    visit(start);
    const Cost before = best_cost();
    walk(start, direction, least);
    if (best_cost() == before) walk(start, -direction, least);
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
  bool is_smooth_;
  std::function<Cost(double)> cost_;
  std::map<double, Cost> costs_;
};

}  // namespace

// Strong penalties come first, as they are the quickest to fit. The two trade off, so the search
// follows that valley: each step up in c1 takes a step down in c2, which is then set afresh for
// the best c1 alone.
void search_penalties(SearchSpace space,
                      const std::function<std::optional<Cost>(Penalties)>& cost) {
  std::ranges::sort(space.c1);
  std::ranges::sort(space.c2, std::greater{});
  std::map<double, Line> along_c2;
  Line along_c1(space.is_smooth, [&](double c1) {
    const auto cost_of_c2 = [&cost, c1](double c2) { return cost({c1, c2}).value_or(untried); };
    const auto entry = along_c2.try_emplace(c1, space.is_smooth, cost_of_c2).first;
    Line& line = entry->second;
    if (!space.c2.empty()) {
      for (const double c2 : space.c2) line.visit(c2);
      std::ranges::reverse(space.c2);
    } else if (entry == along_c2.begin()) {
      line.descend(1, -1);
    } else {
      line.visit(next_penalty(std::prev(entry)->second.best(), -1));
    }
    return line.best_cost();
  });
  for (const double c1 : space.c1) along_c1.visit(c1);
  if (space.c1.empty()) {
    along_c1.visit(0);
    along_c1.descend(0.3, 1, 0.03);
  }
  if (!space.c2.empty()) return;
  Line& line = along_c2.at(along_c1.best());
  line.descend(line.best(), -1);
  line.refine();
}

}  // namespace suitei::crf
