#include "crf/tag/entity_probability.h"

#include "crf/scores/observations.h"

namespace suitei::crf {

// Paths form a Markov chain from the last token back. Follow the mass of the entity's type through
// it, keeping what is joined inside the entity and dropping what is joined across either end.
double entity_probability(lattice::Lattice& lattice, const EntityScheme& scheme,
                          const EntitySpan& entity) {
  // The mass that paths with a given label at one token have, for a few labels.
  using Masses = std::vector<std::pair<std::uint32_t, double>>;
  const auto marginals_at = [&](std::size_t t) {
    Masses masses;
    for (const std::uint32_t label : scheme.labels_of(entity.type)) {
      const std::size_t slot = slot_of(lattice.labels(t), label);
      if (slot == lattice.labels(t).size()) continue;
      masses.emplace_back(label, lattice.marginals()[lattice.offset(t) + slot]);
    }
    return masses;
  };
  // The part of `later`, at token t + 1, that continues an entity, by the label at t.
  const auto joined_at = [&](std::size_t t, const Masses& later) {
    Masses masses = marginals_at(t);
    for (auto& [label, mass] : masses) mass = 0;
    for (const auto& [next, next_mass] : later) {
      if (!scheme.can_continue(next)) continue;
      const std::span<const double> shares = lattice.conditionals(t, next);
      for (auto& [label, mass] : masses) {
        if (scheme.joins(label, next))
          mass += next_mass * shares[slot_of(lattice.labels(t), label)];
      }
    }
    return masses;
  };

  Masses masses = marginals_at(entity.end - 1);
  if (entity.end < lattice.size()) {
    const Masses longer = joined_at(entity.end - 1, marginals_at(entity.end));
    for (std::size_t i = 0; i < masses.size(); ++i) masses[i].second -= longer[i].second;
  }
  for (std::size_t t = entity.end - 1; t > entity.begin; --t) masses = joined_at(t - 1, masses);
  double probability = 0;
  for (const auto& [label, mass] : masses) probability += mass;
  if (entity.begin > 0) {
    for (const auto& [label, mass] : joined_at(entity.begin - 1, masses)) probability -= mass;
  }
  return std::clamp(probability, 0.0, 1.0);
}

}  // namespace suitei::crf
