#pragma once

#include "crf/compiled/compiled_model.h"

namespace suitei::crf {

/// The bytes that the 32-bit starts of a WindowTable can reach.
inline constexpr double largest_tables = 1.6e10;

/// A bound on the memory that build_tables() takes, if each attribute belongs to one rule.
[[nodiscard]] double largest_table_bytes(const CompiledModel& compiled);

/// A table for each pattern. An attribute goes to every rule whose prefix it starts with, under the
/// hash of the rest of its name. So a name need not be cut into words, which may hold the
/// separator.
template <class Real>
[[nodiscard]] Tables<Real> build_tables(const CompiledModel& compiled, Team& team);

}  // namespace suitei::crf
