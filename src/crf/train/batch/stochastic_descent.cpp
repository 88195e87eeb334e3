#include "crf/train/batch/stochastic_descent.h"

#include <cmath>
#include <numeric>

namespace suitei::crf {

// Rates are as nearly equal among the weights as stability allows. Equal rates never move along
// the directions in which attributes cancel each other, which L-BFGS is slowest to undo.
StochasticDescent::StochasticDescent(const FeatureSpace& space, Likelihood& likelihood,
                                     const TrainOptions& options, Team& team)
    : likelihood_(likelihood), team_(team), variables_(space.variables), rates_(space.variables) {
  // Of a token: how many gold features it has, and how many of them it shares with another.
  const auto tokens = static_cast<double>(space.corpus_size.tokens);
  double reach = 0;
  double overlap = 0;
  for (const double count : space.features.counts) {
    reach += count / tokens;
    overlap += count / tokens * count / tokens;
  }
  // One step must not overshoot at a token, nor the sum of a batch's steps at what they share.
  const double rate = std::min(2 / std::max(reach, 2.0), 0.025 / overlap);
  // The l1 penalty is counted at a typical weight, of a quarter.
  prior_pull_ = 2 * rate * (*options.c2 + 2 * options.c1);
  constexpr double stiffness = 20;
  space.for_each_feature(space.all_rows(), [&](std::size_t row, std::size_t k, std::size_t j) {
    if (space.leader[row] != row) return;
    const double twins = space.twins[row];
    const double count = space.features.counts[k];
    const double l2 = *options.c2 / twins / space.unit(row) / space.unit(row);
    variables_[j] = {static_cast<float>(1 / (1 / (rate * twins) + stiffness * count / tokens + l2)),
                     static_cast<float>(count), static_cast<float>(options.c1 / space.unit(row)),
                     static_cast<float>(std::min(l2, 1e30))};
  });
}

void StochasticDescent::for_each_variable(auto visit) {
  team_.run([&](int member) {
    const Range range = split_range(variables_.size(), team_.size(), member, 64);
    for (std::size_t j = range.begin; j < range.end; ++j) visit(j);
  });
}

// The threads' moves add up for a rare feature. Each thread takes a frequent one all the way, so
// those are averaged. Two threads that mend the same error do no harm, but more would diverge, so
// the more there are, the sooner a feature counts as frequent.
float StochasticDescent::share(std::size_t j, float curvature_of_a_sighting) const {
  const float settling =
      curvature_of_a_sighting * (threads_ - 1) * (threads_ - 1) * rates_[j] * variables_[j].count;
  return (1 + settling / threads_) / (1 + settling);
}

// The penalty acts once, by a proximal step.
double StochasticDescent::move(Range range, std::span<const float> change,
                               std::span<float> point) const {
  double penalty = 0;
  for (std::size_t j = range.begin; j < range.end; ++j) {
    const Variable variable = variables_[j];
    const float kept = share(j, 0.03F);
    const float rate = kept * rates_[j];
    const float moved = point[j] + kept * change[j];
    const float size =
        std::max(std::abs(moved) - rate * variable.l1, 0.0F) / (1 + 2 * rate * variable.l2);
    point[j] = std::copysign(size, moved);
    penalty += (variable.l1 + variable.l2 * size) * size;
  }
  return penalty;
}

bool StochasticDescent::start(std::span<double> x,
                              const std::function<bool(double, std::span<const float>)>& proceed) {
  AlignedVector<float> point(x.size()), change(x.size());
  std::vector<double> values;
  for (int pass = 0; pass < stochastic_passes; ++pass) {
    const float slowing = 1 - static_cast<float>(pass) / (stochastic_passes - 0.5F);
    for_each_variable([&](std::size_t j) { rates_[j] = slowing * variables_[j].rate; });
    const std::optional<Descent> done = likelihood_.descend(point, {rates_, passes_++}, change);
    if (!done) return false;
    threads_ = static_cast<float>(done->threads);
    std::vector<double> penalties(team_.size());
    team_.run([&](int member) {
      penalties[member] = move(split_range(x.size(), team_.size(), member, 64), change, point);
    });
    values.push_back(std::accumulate(penalties.begin(), penalties.end(), done->loss));
    if (!std::isfinite(values.back())) return false;
    if (!proceed(values.back(), point)) break;
  }
  if (values.back() > values.front()) return false;
  std::ranges::copy(point, x.begin());
  return true;
}

bool StochasticDescent::prepare() {
  // Past these, plain L-BFGS is as quick.
  constexpr double least_pull = 0.05;
  constexpr float most_threads = 3;
  // Past this, the two further copies of the variables on each thread cost too much memory.
  constexpr std::size_t most_variables = 1'000'000;
  if (prior_pull_ < least_pull || threads_ > most_threads || variables_.size() > most_variables)
    return false;
  sightings_.resize(variables_.size());
  return likelihood_.descend(rates_, {}, sightings_).has_value();
}

// SVRG (Johnson and Zhang 2013), with each variable's slope spread over its sightings.
bool StochasticDescent::precondition(std::span<const float> x, std::span<const float> slope,
                                     float boldness, std::span<float> move) {
  for_each_variable([&](std::size_t j) {
    rates_[j] = x[j] == 0 && slope[j] == 0 ? 0 : boldness * variables_[j].rate;
    move[j] = -rates_[j] * slope[j] / std::max(sightings_[j], 1.0F);
  });
  if (!likelihood_.descend(x, {rates_, passes_++, move}, move)) return false;
  for_each_variable(
      [&](std::size_t j) { move[j] *= share(j, 0.1F) / (1 + rates_[j] * variables_[j].l2); });
  return true;
}

}  // namespace suitei::crf
