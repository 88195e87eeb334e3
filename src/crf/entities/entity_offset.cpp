#include "crf/entities/entity_offset.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace suitei::crf {
namespace {

constexpr std::array offset_changes{-2.5, -2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5};

std::vector<EntitySpan> entities_with_change(Prediction::State& state, double change) {
  const TaggerData& tagger = state.tagger();
  const Lattice& given = state.summed_lattice();
  std::vector<double> scores;
  scores.reserve(given.cells());
  for (std::size_t t = 0; t < state.size(); ++t) {
    scores.resize(given.offset(t));
    for (const std::uint32_t label : state.allowed(t))
      scores.push_back(given.score(scores.size()) + (tagger.states.is_end(label) ? change : 0));
  }
  scores.resize(given.cells());
  Lattice changed;
  changed.rescore(given, tagger.potentials, nullptr,
                  [&](std::size_t cell) { return scores[cell]; });
  Path path;
  return changed.viterbi(path) ? tagger.scheme.entities(path) : std::vector<EntitySpan>();
}

}  // namespace

// F1 is jagged in the offset, so each is judged with its neighbours. A change of d must also gain
// d^2 entities, so that a few dozen of them cannot move it far.
double best_offset_change(const HeldOutFits& fits) {
  std::array<double, offset_changes.size()> right{};
  std::array<double, offset_changes.size()> found{};
  double gold = 0;
  fits.for_each_case([&](const HeldOutFits::Case& held_out) {
    gold += static_cast<double>(held_out.gold.size());
    for (std::size_t i = 0; i < offset_changes.size(); ++i) {
      for (const EntitySpan& entity : entities_with_change(held_out.state, offset_changes[i])) {
        ++found[i];
        right[i] += static_cast<double>(std::ranges::count(held_out.gold, entity));
      }
    }
  });
  if (gold == 0) return 0;
  const auto f1 = [&](std::size_t i) { return 2 * right[i] / (found[i] + gold); };
  const auto merit = [&](std::size_t i) {
    return (f1(i - 1) + f1(i) + f1(i + 1)) / 3 - offset_changes[i] * offset_changes[i] / gold;
  };
  std::size_t best = 1;
  for (std::size_t i = 2; i + 1 < offset_changes.size(); ++i)
    best = merit(i) > merit(best) ? i : best;
  return offset_changes[best];
}

}  // namespace suitei::crf
