#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "suitei/crf/sequence.h"

/// A model of nested entities reads the tokens of one entity, their parent, with the attributes
/// that they had before and with these. Saved models depend on every name made here.
namespace suitei::crf {

/// Facts of that model: how many generations there were in training, and how many tokens a child
/// reached past its parent.
inline constexpr const char* nesting_depth_key = "depth";
inline constexpr const char* nesting_overhang_key = "overhang";

/// The tokens to read, among `count`.
[[nodiscard]] Range tokens_around(Range parent, std::size_t overhang, std::size_t count);

/// The value of each. They are few beside the token's others, and this weakens their prior.
inline constexpr std::size_t parent_attribute_value = 3;

/// Those of token `t`.
[[nodiscard]] std::vector<std::string> parent_attributes(const Sequence& sequence, Range parent,
                                                         std::string_view type, std::size_t t);

}  // namespace suitei::crf
