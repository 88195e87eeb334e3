#pragma once

#include "suitei/warning.h"

/// A prediction also warns of each RowFlag that occurs, with the flag's name as the code.
namespace suitei::regression::warning {

// Of the table.
inline constexpr WarningCode table_format{"table_format"};
inline constexpr WarningCode dropped_rows{"dropped_rows"};
inline constexpr WarningCode small_weights{"small_weights"};
inline constexpr WarningCode assumed_weight{"assumed_weight"};
inline constexpr WarningCode renamed_columns{"renamed_columns"};
inline constexpr WarningCode other_rows{"other_rows"};
inline constexpr WarningCode single_pass{"single_pass"};
inline constexpr WarningCode first_batch{"first_batch"};

// Of a column.
inline constexpr WarningCode dates_as_numbers{"dates_as_numbers"};
inline constexpr WarningCode time_unit{"time_unit"};
inline constexpr WarningCode similar_categories{"similar_categories"};
inline constexpr WarningCode numbers_as_categories{"numbers_as_categories"};
inline constexpr WarningCode many_categories{"many_categories"};

// Of the fit.
inline constexpr WarningCode constant_terms{"constant_terms"};
inline constexpr WarningCode dependent_terms{"dependent_terms"};
inline constexpr WarningCode exact_fit{"exact_fit"};
inline constexpr WarningCode saturated{"saturated"};
inline constexpr WarningCode boundary_fit{"boundary_fit"};
inline constexpr WarningCode not_converged{"not_converged", true};
inline constexpr WarningCode correlated_rows{"correlated_rows"};
inline constexpr WarningCode negative_variance{"negative_variance"};
inline constexpr WarningCode few_clusters{"few_clusters"};
inline constexpr WarningCode few_groups{"few_groups"};
inline constexpr WarningCode related_groups{"related_groups"};
inline constexpr WarningCode constant_levels{"constant_levels"};
inline constexpr WarningCode small_levels{"small_levels"};
inline constexpr WarningCode unreliable_loo{"unreliable_loo"};

// Of the prior.
inline constexpr WarningCode prior_ignored{"prior_ignored"};
inline constexpr WarningCode no_global_maximum{"no_global_maximum"};
inline constexpr WarningCode no_signal{"no_signal"};
inline constexpr WarningCode overconfident{"overconfident"};

}  // namespace suitei::regression::warning
