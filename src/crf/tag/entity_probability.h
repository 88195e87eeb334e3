#pragma once

#include "crf/text/entity_scheme.h"
#include "lattice/exact/lattice.h"

namespace suitei::crf {

/// That a path marks exactly this entity, in whichever way its labels can spell it. It follows
/// Lattice::forward().
[[nodiscard]] double entity_probability(lattice::Lattice& lattice, const EntityScheme& scheme,
                                        const EntitySpan& entity);

}  // namespace suitei::crf
