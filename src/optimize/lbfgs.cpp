#include "optimize/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "base/memory.h"
#include "optimize/lbfgs_passes.h"

namespace suitei::optimize {
namespace {

/// L-BFGS's two-loop recursion on inner products alone (Chen, Wang and Zhou 2014). The vectors lie
/// elsewhere, in rows: memory i has its step s in row 2i and its change of gradient y in 2i + 1.
class CurvaturePairs {
 public:
  explicit CurvaturePairs(std::size_t memories);

  /// The memory that the next pair should overwrite.
  [[nodiscard]] std::size_t next_memory() const { return next_; }
  /// How many rows hold something once it has.
  [[nodiscard]] std::size_t rows_with_next() const;
  [[nodiscard]] bool empty() const { return oldest_first_.empty(); }

  /// Takes in the pair just written, given every row's product with its y, unless s . y is not
  /// positive.
  void add(std::span<const double> with_y);
  void clear();

  /// -H g = gradient_factor * g + sum_r row_factors[r] * row r.
  struct Direction {
    double gradient_factor = 0;
    std::vector<double> row_factors;
  };
  /// Needs at least one pair, and every row's product with g.
  [[nodiscard]] Direction direction(std::span<const double> with_gradient) const;

 private:
  std::size_t memories_;
  std::size_t next_ = 0;
  std::size_t written_ = 0;
  std::deque<std::size_t> oldest_first_;
  /// s_i . y_j (kept for i no newer than j) and y_i . y_j, at i * memories + j.
  std::vector<double> sy_;
  std::vector<double> yy_;
};

CurvaturePairs::CurvaturePairs(std::size_t memories)
    : memories_(memories), sy_(memories * memories), yy_(memories * memories) {}

std::size_t CurvaturePairs::rows_with_next() const { return 2 * std::max(written_, next_ + 1); }

void CurvaturePairs::add(std::span<const double> with_y) {
  std::erase(oldest_first_, next_);
  const double curvature = with_y[2 * next_];
  const double square = with_y[2 * next_ + 1];
  if (!(curvature > 0 && square > 0 && std::isfinite(curvature + square))) return;
  oldest_first_.push_back(next_);
  for (const std::size_t i : oldest_first_) {
    sy_[i * memories_ + next_] = with_y[2 * i];
    yy_[i * memories_ + next_] = yy_[next_ * memories_ + i] = with_y[2 * i + 1];
  }
  written_ = std::max(written_, next_ + 1);
  next_ = (next_ + 1) % memories_;
}

void CurvaturePairs::clear() {
  oldest_first_.clear();
  next_ = written_ = 0;
}

CurvaturePairs::Direction CurvaturePairs::direction(std::span<const double> with_gradient) const {
  const auto sy = [&](std::size_t i, std::size_t j) { return sy_[i * memories_ + j]; };
  const auto yy = [&](std::size_t i, std::size_t j) { return yy_[i * memories_ + j]; };

  // Newest to oldest: q = g - sum alpha_j y_j, with alpha_i = s_i . q / s_i . y_i.
  std::vector<double> alpha(memories_);
  for (auto i = oldest_first_.rbegin(); i != oldest_first_.rend(); ++i) {
    double product = with_gradient[2 * *i];
    for (auto j = oldest_first_.rbegin(); j != i; ++j) product -= alpha[*j] * sy(*i, *j);
    alpha[*i] = product / sy(*i, *i);
  }

  // Oldest to newest: r = gamma q + sum (alpha_j - beta_j) s_j, with beta_i = y_i . r / s_i . y_i.
  const std::size_t newest = oldest_first_.back();
  const double gamma = sy(newest, newest) / yy(newest, newest);
  Direction result{-gamma, std::vector<double>(2 * written_)};
  for (auto i = oldest_first_.begin(); i != oldest_first_.end(); ++i) {
    double product = with_gradient[2 * *i + 1];
    for (const std::size_t j : oldest_first_) product -= alpha[j] * yy(*i, j);
    product *= gamma;
    for (auto j = oldest_first_.begin(); j != i; ++j) {
      product -= result.row_factors[2 * *j] * sy(*j, *i);
    }
    result.row_factors[2 * *i] = product / sy(*i, *i) - alpha[*i];
    result.row_factors[2 * *i + 1] = gamma * alpha[*i];
  }
  return result;
}

template <class Real>
class Lbfgs {
 public:
  Lbfgs(const Objective<Real>& objective, Coordinates coordinates, std::span<const double> start,
        std::size_t memories, Team& team)
      : objective_(objective),
        team_(team),
        size_(start.size()),
        padded_(round_up(size_, lbfgs_block)),
        storage_((vectors + memories + 1) * padded_),
        arrays_{vector(0), nullptr,   vector(1),       vector(2), vector(3),
                vector(4), vector(5), vector(vectors), memories},
        pairs_(memories) {
    const bool has_l1 = std::ranges::any_of(coordinates, [](auto& c) { return c.l1 > 0; });
    // Last, so that its pages stay untouched when it is not needed.
    Real* const l1 = arrays_.history + memories * padded_;
    team_.run([&](int member) {
      const Range range = split_range(padded_, team_.size(), member, lbfgs_block);
      for (std::size_t j = range.begin; j < range.end; ++j) {
        const Coordinate coordinate = j < size_ ? coordinates[j] : Coordinate{};
        vector(0)[j] = static_cast<Real>(coordinate.scale);
        if (has_l1) l1[j] = static_cast<Real>(coordinate.l1);
        vector(1)[j] = static_cast<Real>(coordinate.l2);
        arrays_.x[j] = j < size_ ? static_cast<Real>(start[j]) : 0;
        arrays_.gradient[j] = arrays_.trial_gradient[j] = 0;
      }
    });
    if (has_l1) arrays_.l1 = l1;
    coordinates = Coordinates();  // Make room for the history.
    accept(evaluate_trial(step({}, 0)));
  }

  [[nodiscard]] const Iterate<Real>& iterate() const { return iterate_; }

  bool advance() {
    iterate_.evaluations = 0;
    bool moved = !pairs_.empty() && search(pairs_.direction(with_gradient_), 1);
    if (!moved) {
      pairs_.clear();
      moved = gradient_square_ > 0 && search({-1, {}}, 1 / std::sqrt(gradient_square_));
    }
    iterate_.number += moved ? 1 : 0;
    return moved;
  }

 private:
  static constexpr std::size_t vectors = 6;

  Real* vector(std::size_t index) { return storage_.data() + index * padded_; }
  [[nodiscard]] Range blocks_of(int member) const {
    return split_range(padded_ / lbfgs_block, team_.size(), member);
  }

  StepSums step(CurvaturePairs::Direction direction, double length) {
    for (double& factor : direction.row_factors) factor *= length;
    std::vector<StepSums> parts(team_.size());
    team_.run([&](int member) {
      parts[member] = take_step(arrays_, blocks_of(member), length * direction.gradient_factor,
                                direction.row_factors);
    });
    StepSums sums;
    for (const StepSums& part : parts) {
      sums.penalty += part.penalty;
      sums.descent += part.descent;
    }
    return sums;
  }

  double evaluate_trial(const StepSums& sums) {
    ++iterate_.evaluations;
    return sums.penalty + objective_({arrays_.trial_x, size_}, {arrays_.trial_gradient, size_});
  }

  /// Backtracks to Armijo's condition. The first trial nearly always passes, and a pair with bad
  /// curvature is dropped, so Wolfe's second condition would only cost evaluations.
  bool search(const CurvaturePairs::Direction& direction, double length) {
    constexpr int max_trials = 16;
    constexpr double sufficient_share = 1e-4;
    for (int trial = 0; trial < max_trials; ++trial) {
      const StepSums sums = step(direction, length);
      if (sums.descent == 0) return false;
      // After a step over flat ground, the direction can be thousands of times too long. On a
      // parabola the decrease is half of what the slope predicts, and it cannot pass the value
      // itself. Such a point is not tried, since it may cost many ordinary evaluations.
      if (iterate_.value > 0 && -sums.descent > 4 * iterate_.value && std::isfinite(sums.descent)) {
        length *= 2 * iterate_.value / -sums.descent;
        continue;
      }
      double shrink = 0.1;
      if (sums.descent < 0 && std::isfinite(sums.penalty)) {
        const double value = evaluate_trial(sums);
        const double change = value - iterate_.value;
        if (change <= sufficient_share * sums.descent) {
          iterate_.step = length;
          accept(value);
          return true;
        }
        // The minimum of the parabola through both values, with the slope at the first.
        const double vertex = sums.descent / (2 * (sums.descent - change));
        if (vertex > shrink) shrink = vertex;
      }
      length *= shrink;
    }
    return false;
  }

  void accept(double value) {
    const std::size_t rows = pairs_.rows_with_next();
    std::vector<std::vector<double>> products(team_.size());
    std::vector<UpdateSums> parts(team_.size());
    team_.run([&](int member) {
      products[member].resize(2 * rows);
      const std::span both(products[member]);
      parts[member] = record_step(arrays_, blocks_of(member), pairs_.next_memory(),
                                  both.first(rows), both.last(rows));
    });
    std::vector<double> with_y(rows);
    with_gradient_.assign(rows, 0);
    gradient_square_ = iterate_.gap_bound = 0;
    for (int member = 0; member < team_.size(); ++member) {
      gradient_square_ += parts[member].gradient_square;
      iterate_.gap_bound += parts[member].gap_bound;
      for (std::size_t r = 0; r < rows; ++r) {
        with_y[r] += products[member][r];
        with_gradient_[r] += products[member][rows + r];
      }
    }
    pairs_.add(with_y);
    std::swap(arrays_.x, arrays_.trial_x);
    std::swap(arrays_.gradient, arrays_.trial_gradient);
    iterate_.value = value;
    iterate_.x = {arrays_.x, size_};
    iterate_.gradient = {arrays_.gradient, size_};
  }

  const Objective<Real>& objective_;
  Team& team_;
  std::size_t size_;
  std::size_t padded_;
  Buffer<Real> storage_;
  LbfgsArrays<Real> arrays_;
  CurvaturePairs pairs_;
  std::vector<double> with_gradient_;
  double gradient_square_ = 0;
  Iterate<Real> iterate_;
};

}  // namespace

template <class Real>
bool minimize(const Objective<Real>& objective, Coordinates coordinates, std::span<double> x,
              int memories, Team& team, const std::function<bool(const Iterate<Real>&)>& proceed) {
  Lbfgs<Real> lbfgs(objective, std::move(coordinates), x, memories, team);
  bool moving = true;
  while (moving && proceed(lbfgs.iterate())) moving = lbfgs.advance();
  std::ranges::copy(lbfgs.iterate().x, x.begin());
  return moving;
}

template bool minimize(const Objective<float>&, Coordinates, std::span<double>, int, Team&,
                       const std::function<bool(const Iterate<float>&)>&);
template bool minimize(const Objective<double>&, Coordinates, std::span<double>, int, Team&,
                       const std::function<bool(const Iterate<double>&)>&);

double estimate_gap(std::span<const double> values, std::size_t least_window, double least_ratio) {
  // Slow runs advance in bursts, which a longer window evens out.
  const std::size_t window = std::max<std::size_t>(least_window, values.size() / 12);
  if (values.size() <= 2 * window) return HUGE_VAL;
  const std::size_t last = values.size() - 1;
  const double gain = values[last - window] - values[last];
  if (gain <= 0) return 0;
  const double ratio =
      std::clamp(gain / (values[last - 2 * window] - values[last - window]), least_ratio, 0.9);
  return gain * ratio / (1 - ratio);
}

}  // namespace suitei::optimize
