#include "crf/train/tune/fold.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/random.h"
#include "crf/train/batch/mode.h"
#include "crf/train/objective/weights_model.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// Weights change about evenly with the logarithm of a penalty, until that is too weak to matter.
double log_penalty(double penalty) { return std::log(penalty + 1e-3); }

double distance(Penalties a, Penalties b) {
  return std::abs(std::log((a.c1 + 0.03) / (b.c1 + 0.03))) +
         std::abs(log_penalty(a.c2) - log_penalty(b.c2));
}

}  // namespace

std::uint64_t hash_of_attributes(const EncodedTokens& corpus, std::size_t sequence) {
  std::uint64_t hash = 0;
  for (auto [token, last] = corpus.tokens_of(sequence); token < last; ++token) {
    hash = mix_bits(hash + 1);
    for (auto [i, end] = corpus.occurrences_of(token); i < end; ++i)
      hash = mix_bits(hash + corpus.occurrences[i] + 2) ^
             std::bit_cast<std::uint64_t>(corpus.value(i));
  }
  return hash;
}

std::vector<int> deal_folds(const Corpus& corpus, int folds, std::uint64_t seed) {
  std::unordered_map<std::uint64_t, std::size_t> distinct;
  std::vector<std::size_t> groups(corpus.sequences());
  for (std::size_t i = 0; i < groups.size(); ++i)
    groups[i] =
        distinct.try_emplace(hash_of_attributes(corpus.data(), i), distinct.size()).first->second;
  if (folds < 2 || std::cmp_greater(folds, distinct.size())) {
    throw InvalidArgument(
        fmt::format("cannot deal {} distinct sequences into {} folds", distinct.size(), folds),
        "folds must be from 2 to the number of distinct sequences");
  }
  std::vector<std::size_t> turns(distinct.size());
  std::iota(turns.begin(), turns.end(), 0);
  Random(seed).shuffle(std::span(turns));
  std::vector<int> dealt(groups.size());
  for (std::size_t i = 0; i < dealt.size(); ++i)
    dealt[i] = static_cast<int>(turns[groups[i]] % folds);
  return dealt;
}

Fold::Fold(const Corpus& training, const Corpus& held_out, const TrainOptions& options, Team& team)
    : training_(training),
      completed_(with_learnt_attributes(held_out, training_.data().features)),
      held_out_(completed_ ? *completed_ : held_out),
      team_(team),
      fit_(training_.data(), take_census(training_.data()), options),
      shard_(training_.data(), fit_.space(), team) {}

// The nearest fit, moved along the line to the next nearest if all three share c1.
std::vector<double> Fold::starting_point(Penalties penalties) const {
  if (solutions_.empty()) return fit_.space().to_variables(fit_.starting_weights());
  std::vector<const Solution*> near;
  near.reserve(solutions_.size());
  for (const Solution& solution : solutions_) near.push_back(&solution);
  std::ranges::stable_sort(
      near, {}, [&](const Solution* solution) { return distance(solution->penalties, penalties); });
  const Solution& first = *near.front();
  std::vector<double> x(first.x.begin(), first.x.end());
  const auto second = std::find_if(near.begin() + 1, near.end(), [&](const Solution* solution) {
    return solution->penalties.c1 == penalties.c1;
  });
  if (first.penalties.c1 != penalties.c1 || second == near.end()) return x;
  const double from = log_penalty(first.penalties.c2);
  const double share =
      (log_penalty(penalties.c2) - from) / (log_penalty((*second)->penalties.c2) - from);
  if (!(std::abs(share) < 1.5)) return x;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double moved = x[i] + share * ((*second)->x[i] - x[i]);
    x[i] = penalties.c1 > 0 && moved * x[i] <= 0 ? 0 : moved;
  }
  return x;
}

Fold::Outcome Fold::fit(Penalties penalties) {
  TrainOptions options = fit_.options();
  options.c1 = penalties.c1;
  options.c2 = penalties.c2;
  if (penalties == Penalties{}) options.estimate = Estimate::ml;
  const FeatureSpace& space = fit_.space();
  Monitor monitor(fit_.vocabulary(), space.rows(), options, stopwatch_);
  std::vector<double> x = starting_point(penalties);
  const auto mode = find_mode(space, shard_, options, team_, monitor, x);
  solutions_.push_back({penalties, {x.begin(), x.end()}});
  const std::vector<double> weights = space.to_weights<double>(x);
  return {
      evaluate(view_as_model(fit_.vocabulary(), space.rows(), weights), held_out_, options.threads),
      mode.iterations, monitor.stop_reason().has_value()};
}

void Fold::forget_old_fits(Penalties best) {
  constexpr std::size_t kept = 5;
  if (solutions_.size() <= kept) return;
  solutions_.erase(solutions_.begin() + (solutions_.front().penalties == best ? 1 : 0));
}

Model Fold::model(Penalties penalties) const {
  return seal(copy_as_model(fit_.vocabulary(), fit_.space().rows(),
                            fit_.space().to_weights<double>(starting_point(penalties))));
}

}  // namespace suitei::crf
