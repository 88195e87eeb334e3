#include "crf/train/tune/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/parse_double.h"

namespace suitei::crf {
namespace {

constexpr double weakest_penalty = 1e-5;
constexpr double weakest_c1 = 0.03;
constexpr double strongest_penalty = 1e5;
constexpr double untried = std::numeric_limits<double>::infinity();

/// So that users can read the choice and type it.
double round_to_digits(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  parse_double(text.data(), text.data() + text.size(), value);
  return value;
}

/// The neighbour in the series ..., 0.1, 0.3, 1, 3, ...
double next_penalty(double penalty, int direction) {
  return round_to_digits(std::pow(10, (std::round(2 * std::log10(penalty)) + direction) / 2), 1);
}

/// The costs met so far along one penalty.
class Line {
 public:
  explicit Line(std::function<double(double)> cost) : cost_(std::move(cost)) {}

  double visit(double penalty) {
    if (!costs_.contains(penalty)) costs_[penalty] = cost_(penalty);
    return costs_[penalty];
  }

  /// Goes on from `penalty` while that pays: a cost that has nearly stopped falling is near its
  /// minimum.
  void walk(double penalty, int direction, double least) {
    constexpr double worthwhile_gain = 0.005;
    for (bool pays = true; pays;) {
      const double before = visit(penalty);
      penalty = next_penalty(penalty, direction);
      if (penalty < least || penalty > strongest_penalty) return;
      pays = visit(penalty) < (1 - worthwhile_gain) * before;
    }
  }

  /// Walks one way from `start`, and the other if that did not help.
  void descend(double start, int direction, double least = weakest_penalty) {
    visit(start);
    const double before = best_cost();
    walk(start, direction, least);
    if (best_cost() == before) walk(start, -direction, least);
  }

  /// Tries the lowest point of the parabola through the best penalty and its neighbours.
  void refine() {
    const auto middle = costs_.find(best());
    if (middle == costs_.begin() || std::next(middle) == costs_.end()) return;
    const auto relative = [&](auto point) {
      return std::pair(std::log(point->first / middle->first), point->second - middle->second);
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
  [[nodiscard]] double best_cost() const { return costs_.at(best()); }

 private:
  std::function<double(double)> cost_;
  std::map<double, double> costs_;
};

}  // namespace

// Strong penalties come first, as they are the quickest to fit. The two trade off, so the search
// follows that valley: each step up in c1 takes a step down in c2, which is then set afresh for
// the best c1 alone.
void search_penalties(SearchSpace space,
                      const std::function<std::optional<double>(Penalties)>& cost) {
  std::ranges::sort(space.c1);
  std::ranges::sort(space.c2, std::greater{});
  std::map<double, Line> along_c2;
  Line along_c1([&](double c1) {
    const auto cost_of_c2 = [&cost, c1](double c2) { return cost({c1, c2}).value_or(untried); };
    const auto entry = along_c2.try_emplace(c1, cost_of_c2).first;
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
    along_c1.descend(0.3, 1, weakest_c1);
  }
  if (!space.c2.empty()) return;
  Line& line = along_c2.at(along_c1.best());
  line.descend(line.best(), -1);
  line.refine();
  if (!space.tries_weaker) return;
  for (auto& [c1, other] : along_c2) {
    if (c1 > along_c1.best()) break;
    const double weaker = next_penalty(other.best(), -1);
    other.visit(weaker);
    other.visit(next_penalty(weaker, -1));
  }
}

}  // namespace suitei::crf
