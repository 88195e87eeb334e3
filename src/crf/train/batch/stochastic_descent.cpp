#include "crf/train/batch/stochastic_descent.h"

#include <cmath>
#include <numeric>

namespace suitei::crf {
namespace {

// The `curvature_per_count` of merge_weight(), which is about p (1 - p) for a feature's label: the
// second derivative of one token's loss. The larger it is, the sooner changes are averaged.
constexpr float warm_up_curvature = 0.03F;
constexpr float preconditioner_curvature = 0.1F;

}  // namespace

// Features that fire at exactly the same tokens are twins, and share one variable; see
// FeatureSpace. Variable j stands for k twins, each seen n times among N tokens. Its base rate is
//
//   eta_j = 1 / (1 / (eta k) + 20 n / N + l2_j)
//
// which is one common rate eta, damped only where a frequent feature or a strong penalty would make
// it unstable. Equal rates never move the weights along directions in which attributes cancel each
// other; the likelihood is flat there, so L-BFGS is slow to undo such a move.
StochasticDescent::StochasticDescent(const FeatureSpace& space, Likelihood& likelihood,
                                     const TrainOptions& options, Team& team)
    : space_(space),
      likelihood_(likelihood),
      team_(team),
      base_rates_(space.variables),
      l1_(options.c1 > 0 ? space.variables : 0),
      l2_(space.variables),
      rates_(space.variables) {
  // On average: how many features fire at a token, and how many of those fire at another too.
  const auto tokens = static_cast<double>(space.corpus_size.tokens);
  double features_per_token = 0;
  double shared_per_pair = 0;
  for (const double count : space.features.counts) {
    features_per_token += count / tokens;
    shared_per_pair += count / tokens * count / tokens;
  }
  // One step changes a token's score by about eta times the first, and that of every other token in
  // its batch by eta times the second. Neither may overshoot.
  const double rate = std::min(2 / std::max(features_per_token, 2.0), 0.025 / shared_per_pair);
  // The l1 penalty is counted at a typical weight, of a quarter.
  shrinkage_per_pass_ = 2 * rate * (*options.c2 + 2 * options.c1);
  constexpr double frequency_damping = 20;
  space.for_each_feature(space.all_rows(), [&](std::size_t row, std::size_t k, std::size_t j) {
    if (space.leader[row] != row) return;
    const double twins = space.twins[row];
    const double count = space.features.counts[k];
    const double l2 = *options.c2 / twins / space.unit(row) / space.unit(row);
    base_rates_[j] =
        static_cast<float>(1 / (1 / (rate * twins) + frequency_damping * count / tokens + l2));
    l2_[j] = static_cast<float>(std::min(l2, 1e30));
    if (!l1_.empty()) l1_[j] = static_cast<float>(options.c1 / space.unit(row));
  });
}

void StochasticDescent::for_each_variable(auto visit) {
  team_.run([&](int member) {
    const Range range = split_range(space_.variables, team_.size(), member, 64);
    for (std::size_t j = range.begin; j < range.end; ++j) visit(j);
  });
}

void StochasticDescent::note_shards(std::size_t shards) {
  shards_ = static_cast<float>(shards);
  if (shards <= 1 || !counts_.empty()) return;
  counts_.resize(space_.variables);
  space_.for_each_feature(space_.all_rows(), [&](std::size_t row, std::size_t k, std::size_t j) {
    if (space_.leader[row] == row) counts_[j] = space_.features.counts[k];
  });
}

// What the sum of S shards' changes to a variable is multiplied by:
//
//   m = (1 + a / S) / (1 + a),  a = curvature_per_count (S - 1)^2 rate n
//
// For a rare feature each shard makes a part of the change that is needed, so m is near 1 and the
// changes add up. For a frequent one each makes all of it, so m is near 1 / S and they are
// averaged. Two shards that correct the same error overshoot harmlessly, but more would diverge,
// so `a` grows with the square of their number.
float StochasticDescent::merge_weight(std::size_t j, float curvature_per_count) const {
  if (counts_.empty()) return 1;
  const float overlap =
      curvature_per_count * (shards_ - 1) * (shards_ - 1) * rates_[j] * counts_[j];
  return (1 + overlap / shards_) / (1 + overlap);
}

// The passes see only the likelihood. The penalty acts once after each, by a proximal step:
//
//   x = soft_threshold(x + m change, m rate l1) / (1 + 2 m rate l2)
double StochasticDescent::merge_changes(Range range, std::span<const float> change,
                                        std::span<float> point) const {
  double penalty = 0;
  for (std::size_t j = range.begin; j < range.end; ++j) {
    const float l1 = l1_.empty() ? 0 : l1_[j];
    const float weight = merge_weight(j, warm_up_curvature);
    const float rate = weight * rates_[j];
    const float moved = point[j] + weight * change[j];
    const float size = std::max(std::abs(moved) - rate * l1, 0.0F) / (1 + 2 * rate * l2_[j]);
    point[j] = std::copysign(size, moved);
    penalty += (l1 + l2_[j] * size) * size;
  }
  return penalty;
}

std::optional<AlignedVector<float>> StochasticDescent::warm_up(const Report& proceed) {
  AlignedVector<float> point(space_.variables), change(space_.variables);
  std::vector<double> values;
  constexpr int most_halvings = 2;
  int halvings = 0;
  for (int pass = 0; pass < warm_up_passes; ++pass) {
    const float decay = 1 - static_cast<float>(pass) / (warm_up_passes - 0.5F);
    std::optional<SgdOutcome> done;
    int tries = 0;
    while (!done) {
      // Rates that are too high for the data drive the weights out of the kernel's range.
      if (tries > 0) {
        if (halvings++ == most_halvings) return std::nullopt;
        for_each_variable([&](std::size_t j) { base_rates_[j] /= 2; });
        shrinkage_per_pass_ /= 2;
      }
      for_each_variable([&](std::size_t j) { rates_[j] = decay * base_rates_[j]; });
      done = likelihood_.descend(point, {rates_, passes_}, change);
      ++tries;
    }
    ++passes_;
    note_shards(done->shards);
    std::vector<double> parts(team_.size());
    team_.run([&](int member) {
      parts[member] =
          merge_changes(split_range(space_.variables, team_.size(), member, 64), change, point);
    });
    values.push_back(std::accumulate(parts.begin(), parts.end(), done->loss));
    if (!std::isfinite(values.back())) return std::nullopt;
    if (!proceed(values.back(), point, tries)) break;
  }
  if (values.back() > values.front()) return std::nullopt;
  return point;
}

bool StochasticDescent::prepare_preconditioner() {
  // With less shrinkage, or more shards to average over, plain L-BFGS is as quick.
  constexpr double least_shrinkage = 0.05;
  constexpr float most_shards = 3;
  // Past this, the two further copies of the variables on each thread cost too much memory.
  constexpr std::size_t most_variables = 1'000'000;
  if (shrinkage_per_pass_ < least_shrinkage || shards_ > most_shards ||
      space_.variables > most_variables)
    return false;
  // A pass without rates only counts each variable's occurrences, so any point will do for it.
  occurrences_.resize(space_.variables);
  return likelihood_.descend(/*x=*/rates_, SgdPass{}, occurrences_).has_value();
}

// With f the negative log-likelihood, d = -H^-1 q is near the minimum of
//
//   f(x + d) - f(x) - gradient f(x) . d + q . d
//
// One pass of SVRG (Johnson and Zhang 2013) descends on that, from z = x. At each batch b,
//
//   z_j -= rate_j (gradient_j f_b(z) - gradient_j f_b(x) + q_j o_bj / o_j)
//
// where variable j occurs o_bj times in the batch and o_j times in all. Spreading q over the
// occurrences means that a batch touches only its own variables. The noise of the batches cancels
// between the two gradients, so the result falls to zero with q.
//
// The pass leaves out the l2 penalty's part of H, which would pull a move d back by 2 l2 d. The
// move grows from zero during the pass, so on average half of that acts:
//
//   d_j = m_j (the shards' sum of z_j - x_j) / (1 + rate_j l2_j)
bool StochasticDescent::precondition(std::span<const float> x, float step_multiplier,
                                     std::span<float> q) {
  // `q` holds the correction for one occurrence, and then the sum of the shards' changes.
  for_each_variable([&](std::size_t j) {
    const bool is_held = x[j] == 0 && q[j] == 0;
    rates_[j] = is_held ? 0 : step_multiplier * base_rates_[j];
    q[j] = -rates_[j] * q[j] / std::max(occurrences_[j], 1.0F);
  });
  if (!likelihood_.descend(x, {rates_, passes_++, q}, q)) return false;
  for_each_variable([&](std::size_t j) {
    q[j] *= merge_weight(j, preconditioner_curvature) / (1 + rates_[j] * l2_[j]);
  });
  return true;
}

}  // namespace suitei::crf
