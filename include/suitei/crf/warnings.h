#pragma once

#include "suitei/warning.h"

namespace suitei::crf::warning {

inline constexpr WarningCode separable{"separable", true};
inline constexpr WarningCode iteration_limit{"iteration_limit", true};
inline constexpr WarningCode no_progress{"no_progress", true};
inline constexpr WarningCode poor_mixing{"poor_mixing", true};
inline constexpr WarningCode sampler_diverged{"sampler_diverged", true};

inline constexpr WarningCode no_features{"no_features"};
inline constexpr WarningCode negative_features{"negative_features"};
inline constexpr WarningCode unseen_features_cut{"unseen_features_cut"};
inline constexpr WarningCode other_template{"other_template"};
inline constexpr WarningCode lexicon_from_training{"lexicon_from_training"};
inline constexpr WarningCode no_matches{"no_matches"};
inline constexpr WarningCode broken_entries{"broken_entries"};

// About annotated text.
inline constexpr WarningCode span_spaces{"span_spaces"};
inline constexpr WarningCode span_cuts_token{"span_cuts_token"};
inline constexpr WarningCode span_overlaps{"span_overlaps"};
inline constexpr WarningCode span_fragments{"span_fragments"};
inline constexpr WarningCode missing_values{"missing_values"};
inline constexpr WarningCode unused_columns{"unused_columns"};
inline constexpr WarningCode faulty_records{"faulty_records"};
inline constexpr WarningCode skipped_records{"skipped_records"};
inline constexpr WarningCode several_annotations{"several_annotations"};
inline constexpr WarningCode numeric_tags{"numeric_tags"};

inline constexpr WarningCode similar_labels{"similar_labels"};
inline constexpr WarningCode one_label{"one_label"};
inline constexpr WarningCode many_labels{"many_labels"};
inline constexpr WarningCode single_tokens{"single_tokens"};
inline constexpr WarningCode unknown_attributes{"unknown_attributes"};
inline constexpr WarningCode unknown_tags{"unknown_tags"};
inline constexpr WarningCode unknown_gold_label{"unknown_gold_label"};
inline constexpr WarningCode other_encoding{"other_encoding"};

}  // namespace suitei::crf::warning
