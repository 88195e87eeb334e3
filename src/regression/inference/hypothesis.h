#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace suitei::regression::detail {

/// The left side of a linear equation less the right: a factor for each name, then a constant.
/// Names may hold any character, so the longest that fits is taken. Throws InputError.
[[nodiscard]] std::vector<double> parse_hypothesis(std::string_view text,
                                                   std::span<const std::string> names);

}  // namespace suitei::regression::detail
