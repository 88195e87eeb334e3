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

inline constexpr WarningCode similar_labels{"similar_labels"};
inline constexpr WarningCode one_label{"one_label"};
inline constexpr WarningCode many_labels{"many_labels"};
inline constexpr WarningCode single_tokens{"single_tokens"};
inline constexpr WarningCode unknown_attributes{"unknown_attributes"};
inline constexpr WarningCode other_encoding{"other_encoding"};

}  // namespace suitei::crf::warning
