#include "optimize/langevin_chain.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "optimize/langevin_pass.h"

namespace suitei::optimize {
namespace {

/// In units in which each variable alone swings once in a time of 2 pi.
constexpr double largest_step = 0.5;
/// The mean square error in log density that a step may make, for each variable.
constexpr double error_per_variable = 1e-4;

}  // namespace

LangevinChain::LangevinChain(const Objective<float>& objective, const Coordinates& coordinates,
                             std::span<const double> start, std::uint64_t seed, Team& team)
    : objective_(objective), team_(team), random_(seed), size_(start.size()) {
  for (Array* array : {&scale_, &precision_, &persistence_, &gradient_, &x_, &momentum_, &move_,
                       &sums_, &checkpoint_, &stiffest_}) {
    array->resize(round_up(size_, langevin_block));
  }
  for (std::size_t i = 0; i < size_; ++i) {
    checkpoint_[i] = static_cast<float>(start[i]);
    scale_[i] = static_cast<float>(coordinates[i].scale);
    precision_[i] = static_cast<float>(2 * coordinates[i].l2);
  }
  fill_normal(random_.bits(), stiffest_);
  restart();
  // The masses are still guesses, and the mode is smoother than what lies around it.
  step_ = 0.4 * std::min(largest_step, stable_step(12));
  set_friction();
}

double LangevinChain::evaluate(const Array& point, Array& gradient) const {
  return objective_(std::span(point).first(size_), std::span(gradient).first(size_));
}

template <class Visit>
double LangevinChain::sum_over_variables(Visit visit) {
  std::vector<double> parts(team_.size());
  team_.run([&](int member) {
    double sum = 0;
    for (auto [i, end] = split_range(size_, team_.size(), member, langevin_block); i < end; ++i) {
      sum += visit(i);
    }
    parts[member] = sum;
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

void LangevinChain::restart() {
  x_ = checkpoint_;
  fill_normal(random_.bits(), momentum_);
  std::ranges::fill(move_, 0);
  value_ = predicted_value_ = evaluate(x_, gradient_);
}

void LangevinChain::set_checkpoint() { checkpoint_ = x_; }

// The step's error is that of the trapezoid rule for the objective's change along it.
void LangevinChain::advance() {
  const LangevinArrays arrays{scale_.data(),
                              precision_.data(),
                              persistence_.data(),
                              gradient_.data(),
                              x_.data(),
                              momentum_.data(),
                              move_.data(),
                              is_adapting_ ? sums_.data() : nullptr,
                              is_adapting_ ? nullptr : sums_.data(),
                              origin_.data()};
  const std::uint64_t key = random_.bits();
  std::vector<MoveSlopes> parts(team_.size());
  team_.run([&](int member) {
    const Range blocks = split_range(x_.size() / langevin_block, team_.size(), member);
    parts[member] = langevin_step(arrays, blocks, static_cast<float>(step_), key);
  });
  double error = value_ - predicted_value_;
  predicted_value_ = value_;
  for (const MoveSlopes& part : parts) {
    error -= part.arriving / 2;
    predicted_value_ += part.leaving / 2;
  }
  ++steps_;
  if (std::abs(error) < 10 + 30 * std::sqrt(error_allowance())) {
    error_square_sum_ += error * error;
    value_ = evaluate(x_, gradient_);
    if (std::isfinite(value_)) return;
  }
  ++divergences_;
  step_ *= 0.7;
  restart();
}

// A mean square, for all variables together; the second term is float32's rounding.
double LangevinChain::error_allowance() const {
  return error_per_variable * static_cast<double>(size_) + 1e-12 * value_ * value_;
}

void LangevinChain::adapt(bool is_last) {
  if (steps_ > 0) {
    // The mean square error grows as the sixth power of the step.
    const double room = error_allowance() * steps_ / std::max(error_square_sum_, 1e-300);
    step_ *= std::clamp(std::pow(room, 1.0 / 6), 0.3, divergences_ > 0 ? 1.0 : 2.0);
    if (!is_last && divergences_ == 0) set_masses();
    step_ = std::min({step_, largest_step, stable_step(5)});
  }
  is_adapting_ = !is_last;
  set_friction();
  if (divergences_ == 0) set_checkpoint();
  if (is_last) origin_ = x_;
  std::ranges::fill(sums_, 0);
  steps_ = divergences_ = 0;
  error_square_sum_ = 0;
}

// A mass is the posterior mean of a second derivative. One window's estimate is rough, so it is
// averaged with what went before.
void LangevinChain::set_masses() {
  sum_over_variables([&](std::size_t i) {
    const double measured = precision_[i] + std::max(0.0, double{sums_[i]} / steps_);
    const double mass = (1 / (double{scale_[i]} * scale_[i]) + measured) / 2;
    if (std::isfinite(mass)) scale_[i] = static_cast<float>(1 / std::sqrt(mass));
    return 0.0;
  });
}

// The slowest motion that a variable can take part in is held by the prior alone. Friction near
// that frequency lets it swing across, where more would leave it to diffuse. While adapting,
// the chain also needs friction's noise, to warm up from the mode.
void LangevinChain::set_friction() {
  const double least = is_adapting_ ? 0.3 : 0.02;
  sum_over_variables([&](std::size_t i) {
    const double friction = std::max<double>(least, scale_[i] * std::sqrt(precision_[i]));
    persistence_[i] = static_cast<float>((2 - friction * step_) / (2 + friction * step_));
    return 0.0;
  });
}

// The integrator is stable while step * frequency < 2. Power iteration finds the highest
// frequency, with differences of gradients for products with the Hessian.
double LangevinChain::stable_step(int iterations) {
  constexpr double reach = 0.3;
  Array probe(x_.size());
  Array probe_gradient(x_.size());
  double norm = std::sqrt(
      sum_over_variables([&](std::size_t i) { return double{stiffest_[i]} * stiffest_[i]; }));
  for (int iteration = 0; iteration < iterations && norm > 0 && std::isfinite(norm); ++iteration) {
    const auto length = static_cast<float>(reach / norm);
    sum_over_variables([&](std::size_t i) {
      probe[i] = x_[i] + length * stiffest_[i] * scale_[i];
      return 0.0;
    });
    evaluate(probe, probe_gradient);
    norm = std::sqrt(sum_over_variables([&](std::size_t i) {
      const double change = probe_gradient[i] - gradient_[i] + precision_[i] * (probe[i] - x_[i]);
      stiffest_[i] = static_cast<float>(scale_[i] * change / reach);
      return double{stiffest_[i]} * stiffest_[i];
    }));
  }
  return norm > 0 && std::isfinite(norm) ? 1.5 / std::sqrt(norm) : largest_step;
}

std::vector<double> LangevinChain::mean() const {
  std::vector<double> mean(size_);
  for (std::size_t i = 0; i < size_; ++i) mean[i] = origin_[i] + double{sums_[i]} / steps_;
  return mean;
}

}  // namespace suitei::optimize
