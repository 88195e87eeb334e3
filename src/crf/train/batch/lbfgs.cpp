#include "crf/train/batch/lbfgs.h"

#include <utility>

#include "crf/train/batch/mode.h"
#include "crf/train/bayes/posterior.h"

namespace suitei::crf {

Solution solve_in_batch(Task& task, Likelihood& likelihood, Team& team) {
  auto& [space, options, monitor, start] = task;
  release_free_memory();
  std::vector<double> x = space.to_variables(std::exchange(start, {}));
  Solution found = find_mode(space, likelihood, options, team, monitor, x);
  if (!monitor.best_weights().empty()) x = space.to_variables(monitor.best_weights());
  const double loss = likelihood.evaluate(x, std::span<double>());
  if (options.estimate == Estimate::bayes) {
    found.sample = sample_posterior(space, likelihood, options, team, monitor, x);
    if (found.sample) found.stop_reason = StopReason::sampled;
  }
  found.weights = space.to_weights<double>(x);
  found.objective = loss + penalty(found.weights, options.c1, *options.c2);
  return found;
}

Solution solve_by_lbfgs(Task& task, const CorpusData& corpus) {
  Team team(useful_threads(task.options.threads, corpus));
  Shard shard(corpus, task.space, team);
  return solve_in_batch(task, shard, team);
}

}  // namespace suitei::crf
