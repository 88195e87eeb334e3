// L-BFGS whose initial inverse Hessian is a function that the caller supplies, in place of a
// diagonal (Nocedal and Wright 2006, algorithm 7.4). An l1 penalty is treated as in OWL-QN. The
// formulae are in docs/internals/mathematics-crf.md, under "Preconditioned L-BFGS".

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>
#include <vector>

#include "optimize/lbfgs.h"

namespace suitei::optimize {
namespace {

class PreconditionedLbfgs {
 public:
  PreconditionedLbfgs(const Objective<float>& objective, Penalties penalties,
                      const Preconditioner& precondition, AlignedVector<float>& x, Team& team)
      : objective_(objective),
        precondition_(precondition),
        team_(team),
        l1_(penalties.l1),
        l2_(penalties.l2),
        x_(x),
        gradient_(x.size()),
        direction_(x.size()) {
    accept(evaluate(x_, gradient_));
  }

  [[nodiscard]] const Iterate<float>& iterate() const { return iterate_; }

  bool advance() {
    iterate_.evaluations = 0;
    // If an iteration gains 0.9 times what the last did, plain L-BFGS does as well for the cost.
    const bool is_slow = iterate_.number >= 8 && convergence_ratio_ > 0.9;
    if (is_slow || !find_direction()) return false;
    // The oldest pair's room holds the trial point and its gradient.
    Pair trial = spare_pair();
    // Backtracks to Armijo's condition.
    for (double length = 1;;) {
      const double predicted = write_trial(length, trial.s);
      const double value = predicted < 0 ? evaluate(trial.s, trial.y) : HUGE_VAL;
      // As a share of this length: the minimum of the parabola through both values, with the
      // slope at the first.
      const double best_length = predicted / (2 * (predicted - (value - iterate_.value)));
      if (value - iterate_.value <= 1e-4 * predicted) {
        if (length == 1 && best_length > 0) update_step_multiplier(best_length);
        update_gap_estimate(iterate_.value - value, length < 1 || best_length < 0.8);
        iterate_.step = length;
        ++iterate_.number;
        record(std::move(trial));
        accept(value);
        return true;
      }
      if (++overshoots_ > most_overshoots) return false;
      if (best_length > 0.2) {
        if (length == 1) update_step_multiplier(best_length);
        length *= best_length;
        continue;
      }
      // So large an overshoot means that the preconditioner's own steps were unstable. Its result
      // is mostly noise, so it runs again with shorter ones, and never returns to these.
      most_step_multiplier_ = 0.6 * step_multiplier_;
      step_multiplier_ *= 0.4;
      length = 1;
      if (!find_direction()) return false;
    }
  }

 private:
  using Vector = AlignedVector<float>;
  /// A past step s, the change y of the gradient over it, and s . y.
  struct Pair {
    Vector s, y;
    double curvature = 0;
  };

  static constexpr std::size_t memories = 2;
  static constexpr int most_overshoots = 3;

  // If each iteration gains r times what the last did, r / (1 - r) times the last gain is to come.
  // An unlucky direction gains little however far the minimum is, so the gains are smoothed first:
  // G = max(gain, 0.4 * the G before), and G does not fall after a step that overshot.
  void update_gap_estimate(double gain, bool overshot) {
    constexpr std::size_t window = 4;
    smoothed_gains_.push_back(smoothed_gains_.empty()
                                  ? gain
                                  : std::max(gain, smoothed_gains_.back() * (overshot ? 1 : 0.4)));
    if (smoothed_gains_.size() <= window) return;
    convergence_ratio_ =
        std::pow(smoothed_gains_.back() / smoothed_gains_[smoothed_gains_.size() - 1 - window],
                 1.0 / window);
    const double ratio = std::clamp(convergence_ratio_, 0.5, 0.95);
    iterate_.gap_estimate = smoothed_gains_.back() * ratio / (1 - ratio);
  }

  // Aims at a best length of 1.4, since steps that fall a little short are safest. The root damps
  // the change.
  void update_step_multiplier(double best_length) {
    step_multiplier_ =
        std::min(most_step_multiplier_,
                 step_multiplier_ * std::sqrt(std::clamp(best_length / 1.4, 0.25, 3.0)));
  }

  // The sum of term(j) over the variables, in blocks so that float sums keep their digits. It is
  // the one parallel loop here, so a term may also write to element j, and the sum may go unused.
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

  // The derivative with the l1 penalty. At zero it is the one-sided derivative that leads downhill,
  // or 0 if neither does.
  [[nodiscard]] float pseudo_gradient(std::size_t j) const {
    const float smooth = gradient_[j];
    if (l1_.empty()) return smooth;
    return smooth +
           (x_[j] == 0 ? -std::clamp(smooth, -l1_[j], l1_[j]) : std::copysign(l1_[j], x_[j]));
  }
  // Whether the l1 penalty holds the variable at zero, so that no direction may move it.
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
    iterate_.gap_bound = sum_over(
        [&](std::size_t j) { return pseudo_gradient(j) * pseudo_gradient(j) / (4 * l2_[j]); });
    iterate_.x = x_;
    iterate_.gradient = gradient_;
  }

  // The two-loop recursion, from q = the pseudo-gradient:
  //
  //   newest to oldest:  alpha_i = s_i . q / s_i . y_i,  q -= alpha_i y_i
  //   d = precondition(q), which is about -H^-1 q
  //   oldest to newest:  d -= (alpha_i + y_i . d / s_i . y_i) s_i
  bool find_direction() {
    const auto add = [&](double factor, const Vector& vector) {
      sum_over([&, factor = static_cast<float>(factor)](std::size_t j) {
        return direction_[j] += is_held(j) ? 0 : factor * vector[j];
      });
    };
    const auto along = [&](const Vector& vector, const Pair& pair) {
      return sum_over([&](std::size_t j) { return direction_[j] * vector[j]; }) / pair.curvature;
    };
    sum_over([&](std::size_t j) { return direction_[j] = pseudo_gradient(j); });
    std::vector<double> alphas(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      alphas[i] = along(pairs_[i].s, pairs_[i]);
      add(-alphas[i], pairs_[i].y);
    }
    if (!precondition_(x_, static_cast<float>(step_multiplier_), direction_)) return false;
    for (std::size_t i = 0; i < pairs_.size(); ++i)
      add(-alphas[i] - along(pairs_[i].y, pairs_[i]), pairs_[i].s);
    return true;
  }

  Pair spare_pair() {
    if (pairs_.size() < memories) return {Vector(x_.size()), Vector(x_.size())};
    Pair oldest = std::move(pairs_.front());
    pairs_.pop_front();
    return oldest;
  }

  // trial = x + length * direction, but an l1 penalty stops a variable at zero. Returns the change
  // of the objective that the pseudo-gradient predicts.
  double write_trial(double length, Vector& trial) const {
    return sum_over([&, length = static_cast<float>(length)](std::size_t j) {
      trial[j] = x_[j] + length * direction_[j];
      if (!l1_.empty() && trial[j] * (x_[j] != 0 ? x_[j] : -pseudo_gradient(j)) <= 0) trial[j] = 0;
      return pseudo_gradient(j) * (trial[j] - x_[j]);
    });
  }

  // Moves to the trial point, which is in `s` with its gradient in `y`, and makes those a pair.
  void record(Pair trial) {
    std::swap(x_, trial.s);
    std::swap(gradient_, trial.y);
    trial.curvature = sum_over([&](std::size_t j) {
      trial.s[j] = x_[j] - trial.s[j];
      trial.y[j] = gradient_[j] - trial.y[j];
      return trial.s[j] * trial.y[j];
    });
    if (trial.curvature > 0) pairs_.push_back(std::move(trial));
  }

  const Objective<float>& objective_;
  const Preconditioner& precondition_;
  Team& team_;
  std::span<const float> l1_, l2_;
  Vector& x_;
  Vector gradient_, direction_;
  std::deque<Pair> pairs_;
  std::vector<double> smoothed_gains_;
  double convergence_ratio_ = 0;
  double step_multiplier_ = 0.7;
  double most_step_multiplier_ = 4;
  int overshoots_ = 0;
  Iterate<float> iterate_;
};

}  // namespace

bool minimize_preconditioned(const Objective<float>& objective, Penalties penalties,
                             const Preconditioner& precondition, AlignedVector<float>& x,
                             Team& team,
                             const std::function<bool(const Iterate<float>&)>& proceed) {
  PreconditionedLbfgs search(objective, penalties, precondition, x, team);
  bool moving = true;
  while (moving && proceed(search.iterate())) moving = search.advance();
  return moving;
}

}  // namespace suitei::optimize
