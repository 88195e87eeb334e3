#include "lattice/exact/paths.h"

#include <map>

namespace suitei::lattice {
namespace {

/// A path that follows `parent` from the end back to `token`, takes `slot` there, and then the
/// best way to the start. Every path but the best is exactly one such detour from a better one.
struct Detour {
  std::size_t parent;
  std::size_t token;
  std::size_t slot;
};

/// The slot after `slot` by descending score and then ascending slot; scores.size() if none is
/// possible.
std::size_t next_best_slot(std::span<const double> scores, std::size_t slot) {
  std::size_t next = scores.size();
  double best = impossible;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const bool comes_after = scores[i] < scores[slot] || (scores[i] == scores[slot] && i > slot);
    if (comes_after && scores[i] > best) {
      next = i;
      best = scores[i];
    }
  }
  return next;
}

}  // namespace

std::vector<Path> best_paths(Lattice& lattice, std::size_t count) {
  if (count == 0) return {};
  if (lattice.size() == 0) return {Path{}};
  std::vector<Path> paths;
  const std::size_t last = lattice.size() - 1;
  const auto best_slot = [](std::span<const double> scores) -> std::size_t {
    return std::ranges::max_element(scores) - scores.begin();
  };
  // By how far their score lies below the best. Only as many wait as can still be wanted.
  std::multimap<double, Detour> waiting{{0, {0, last, best_slot(lattice.choices(last, 0))}}};
  while (paths.size() < count && !waiting.empty()) {
    const auto [regret, detour] = *waiting.begin();
    waiting.erase(waiting.begin());
    Path path = paths.empty() ? Path(lattice.size()) : paths[detour.parent];
    const std::size_t wanted = count - paths.size() - 1;
    for (std::size_t t = detour.token + 1; t-- > 0;) {
      const std::span<const double> scores = lattice.choices(t, t == last ? 0 : path[t + 1]);
      const std::size_t slot = t == detour.token ? detour.slot : best_slot(scores);
      path[t] = lattice.labels(t)[slot];
      const std::size_t other = next_best_slot(scores, slot);
      if (other == scores.size() || wanted == 0) continue;
      const double other_regret = regret + (scores[slot] - scores[other]);
      if (waiting.size() == wanted && other_regret >= waiting.rbegin()->first) continue;
      waiting.emplace(other_regret, Detour{paths.size(), t, other});
      if (waiting.size() > wanted) waiting.erase(std::prev(waiting.end()));
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

Path sample_path(Lattice& lattice, Random& random) {
  Path path(lattice.size());
  for (std::size_t t = path.size(), next = 0; t-- > 0;) {
    const std::span<const double> probabilities = lattice.conditionals(t, next);
    double left = random.uniform();
    for (std::size_t slot = 0; slot < probabilities.size() && left > 0; ++slot) {
      // If rounding leaves some over, the last possible label stands.
      if (probabilities[slot] > 0) next = lattice.labels(t)[slot];
      left -= probabilities[slot];
    }
    path[t] = next;
  }
  return path;
}

double labels_probability(Lattice& lattice, std::size_t begin,
                          std::span<const std::size_t> labels) {
  double probability = 1;
  for (std::size_t i = labels.size(); i-- > 0;) {
    const std::size_t t = begin + i;
    const std::size_t slot = slot_of(lattice.labels(t), labels[i]);
    if (slot == lattice.labels(t).size()) return 0;
    probability *= i + 1 == labels.size() ? lattice.marginals()[lattice.offset(t) + slot]
                                          : lattice.conditionals(t, labels[i + 1])[slot];
  }
  return probability;
}

}  // namespace suitei::lattice
