#pragma once

#include <string_view>

namespace suitei {

/// How a model's weights are estimated. It means the same for regression and for CRFs.
enum class Estimate {
  ml,     ///< The weights of greatest likelihood.
  map,    ///< The weights of greatest posterior density.
  bayes,  ///< The whole posterior; predictions average over it.
};

[[nodiscard]] std::string_view to_string(Estimate estimate);

/// Reads "ml", "map" or "bayes" in any letter case. Throws InvalidArgument otherwise.
[[nodiscard]] Estimate parse_estimate(std::string_view name);

}  // namespace suitei
