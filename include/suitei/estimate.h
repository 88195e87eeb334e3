#pragma once

#include <string_view>

#include "suitei/option.h"

namespace suitei {

/// How a model's weights are estimated. It means the same for regression and for CRFs.
enum class Estimate {
  ml,     ///< The weights of greatest likelihood.
  map,    ///< The weights of greatest posterior density.
  bayes,  ///< The whole posterior; predictions average over it.
};

[[nodiscard]] inline Names names_of(Estimate /*kind*/) {
  static constexpr std::string_view names[]{"ml", "map", "bayes"};
  return names;
}

/// Reads "ml", "map" or "bayes" in any letter case. Throws InvalidArgument otherwise.
[[nodiscard]] inline Estimate parse_estimate(std::string_view name) {
  return from_string<Estimate>("estimate", name);
}

}  // namespace suitei
