#include "optimize/flexible_lbfgs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>
#include <vector>

namespace suitei::optimize {
namespace {

class FlexibleLbfgs {
 public:
  FlexibleLbfgs(const Objective<float>& objective, Coordinates coordinates,
                const Preconditioner& precondition, std::span<const double> start, Team& team)
      : objective_(objective),
        precondition_(precondition),
        team_(team),
        x_(start.begin(), start.end()) {
    const bool has_l1 = std::ranges::any_of(coordinates, [](auto& c) { return c.l1 > 0; });
    for (const Coordinate& coordinate : coordinates) {
      if (has_l1) l1_.push_back(static_cast<float>(coordinate.l1));
      l2_.push_back(static_cast<float>(std::min(coordinate.l2, 1e30)));
    }
    coordinates = Coordinates();
    gradient_.resize(x_.size());
    move_.resize(x_.size());
    accept(evaluate(x_, gradient_));
  }

  [[nodiscard]] const Iterate<float>& iterate() const { return iterate_; }

  bool advance() {
    iterate_.evaluations = 0;
    // Plain L-BFGS does as well as that for the same cost.
    if ((iterate_.number >= 8 && decay_ > 0.9) || !find_move()) return false;
    // The oldest pair's room holds the trial point and its gradient.
    Pair trial = spare_pair();
    double length = 1;
    for (bool is_first = true;; is_first = false) {
      const double descent = step(length, trial.step);
      if (!(descent < 0)) return false;
      const double value = evaluate(trial.step, trial.change);
      // The minimum of the parabola through both values, with the slope at the first.
      const double vertex = descent / (2 * (descent - (value - iterate_.value)));
      if (is_first && vertex > 0) adapt(vertex);
      if (value - iterate_.value <= 1e-4 * descent) {
        follow_trend(iterate_.value - value, !is_first || vertex < 0.8);
        iterate_.step = length;
        ++iterate_.number;
        record(std::move(trial));
        accept(value);
        return true;
      }
      if (++overshoots_ > most_overshoots) return false;
      length *= vertex > 0.1 ? vertex : 0.1;
    }
  }

 private:
  using Vector = AlignedVector<float>;
  struct Pair {
    Vector step, change;
    double curvature = 0;
  };

  static constexpr std::size_t memories = 2;
  static constexpr int most_overshoots = 2;

  // A noisy move gains little however far the minimum is. So the trend of the gains falls only so
  // fast, and not at all after a move that overshot.
  void follow_trend(double gain, bool overshot) {
    constexpr std::size_t window = 4;
    trend_.push_back(trend_.empty() ? gain : std::max(gain, trend_.back() * (overshot ? 1 : 0.4)));
    if (trend_.size() <= window) return;
    decay_ = std::pow(trend_.back() / trend_[trend_.size() - 1 - window], 1.0 / window);
    const double decay = std::clamp(decay_, 0.5, 0.95);
    iterate_.gap_estimate = trend_.back() * decay / (1 - decay);
  }

  // Moves that fall a little short are safest.
  void adapt(double best_length) {
    boldness_ = std::min(4.0, boldness_ * std::sqrt(std::clamp(best_length / 1.2, 0.25, 3.0)));
  }

  // In blocks, so that float sums keep their digits.
  double sum_over(auto term) const {
    constexpr std::size_t block = 512;
    std::vector<double> sums(team_.size());
    team_.run([&](int member) {
      const Range range = split_range(x_.size(), team_.size(), member, block);
      double sum = 0;
      std::array<float, block> terms{};
      for (std::size_t first = range.begin; first < range.end; first += block) {
        const std::size_t count = std::min(block, range.end - first);
        for (std::size_t i = 0; i < count; ++i) terms[i] = term(first + i);
        sum += std::reduce(terms.begin(), terms.begin() + static_cast<std::ptrdiff_t>(count), 0.0);
      }
      sums[member] = sum;
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  // Of the objective with its l1 penalty, downhill; zero where that holds the variable at zero.
  [[nodiscard]] float slope(std::size_t j) const {
    const float smooth = gradient_[j];
    if (l1_.empty()) return smooth;
    return smooth +
           (x_[j] == 0 ? -std::clamp(smooth, -l1_[j], l1_[j]) : std::copysign(l1_[j], x_[j]));
  }
  [[nodiscard]] bool is_held(std::size_t j) const {
    return !l1_.empty() && x_[j] == 0 && std::abs(gradient_[j]) <= l1_[j];
  }

  double evaluate(const Vector& x, Vector& gradient) {
    ++iterate_.evaluations;
    const double loss = objective_(x, gradient);
    return loss + sum_over([&](std::size_t j) {
             gradient[j] += 2 * l2_[j] * x[j];
             return l2_[j] * x[j] * x[j] + (l1_.empty() ? 0 : l1_[j] * std::abs(x[j]));
           });
  }

  void accept(double value) {
    iterate_.value = value;
    iterate_.gap_bound =
        sum_over([&](std::size_t j) { return slope(j) * slope(j) / (4 * l2_[j]); });
    iterate_.x = x_;
    iterate_.gradient = gradient_;
  }

  // The two-loop recursion. The preconditioner works in place.
  bool find_move() {
    const auto add = [&](double factor, const Vector& vector) {
      sum_over([&, factor = static_cast<float>(factor)](std::size_t j) {
        return move_[j] += is_held(j) ? 0 : factor * vector[j];
      });
    };
    const auto along = [&](const Vector& vector, const Pair& pair) {
      return sum_over([&](std::size_t j) { return move_[j] * vector[j]; }) / pair.curvature;
    };
    sum_over([&](std::size_t j) { return move_[j] = slope(j); });
    std::vector<double> shares(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;)
      add(-(shares[i] = along(pairs_[i].step, pairs_[i])), pairs_[i].change);
    if (!precondition_(x_, move_, static_cast<float>(boldness_), move_)) return false;
    for (std::size_t i = 0; i < pairs_.size(); ++i)
      add(-shares[i] - along(pairs_[i].change, pairs_[i]), pairs_[i].step);
    return true;
  }

  Pair spare_pair() {
    if (pairs_.size() < memories) return {Vector(x_.size()), Vector(x_.size())};
    Pair oldest = std::move(pairs_.front());
    pairs_.pop_front();
    return oldest;
  }

  // Returns the change that the slope predicts. An l1 penalty stops a variable at zero.
  double step(double length, Vector& trial) const {
    return sum_over([&, length = static_cast<float>(length)](std::size_t j) {
      trial[j] = x_[j] + length * move_[j];
      if (!l1_.empty() && trial[j] * (x_[j] != 0 ? x_[j] : -slope(j)) <= 0) trial[j] = 0;
      return slope(j) * (trial[j] - x_[j]);
    });
  }

  void record(Pair trial) {
    std::swap(x_, trial.step);
    std::swap(gradient_, trial.change);
    trial.curvature = sum_over([&](std::size_t j) {
      trial.step[j] = x_[j] - trial.step[j];
      trial.change[j] = gradient_[j] - trial.change[j];
      return trial.step[j] * trial.change[j];
    });
    if (trial.curvature > 0) pairs_.push_back(std::move(trial));
  }

  const Objective<float>& objective_;
  const Preconditioner& precondition_;
  Team& team_;
  /// `l1_` is empty without that penalty.
  Vector x_, gradient_, move_, l1_, l2_;
  std::deque<Pair> pairs_;
  std::vector<double> trend_;
  double decay_ = 0;
  double boldness_ = 0.7;
  int overshoots_ = 0;
  Iterate<float> iterate_;
};

}  // namespace

bool minimize_flexibly(const Objective<float>& objective, Coordinates coordinates,
                       const Preconditioner& precondition, std::span<double> x, Team& team,
                       const std::function<bool(const Iterate<float>&)>& proceed) {
  FlexibleLbfgs search(objective, std::move(coordinates), precondition, x, team);
  bool moving = true;
  while (moving && proceed(search.iterate())) moving = search.advance();
  std::ranges::copy(search.iterate().x, x.begin());
  return moving;
}

}  // namespace suitei::optimize
