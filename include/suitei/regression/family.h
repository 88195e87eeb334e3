#pragma once

#include <cstdint>

#include "suitei/option.h"

namespace suitei::regression {

/// The likelihood of a response, given the sum of its terms.
enum class Family : std::uint8_t {
  gaussian,
  student,            ///< Noise with heavy tails, whose scale and weight are estimated.
  binomial,           ///< Yes or no, or successes among trials. The terms give the log odds.
  poisson,            ///< Counts. The terms give the log of the mean, here and in the next two.
  negative_binomial,  ///< Counts that vary more than Poisson's.
  gamma,              ///< Positive amounts whose spread is in proportion to their mean.
};

[[nodiscard]] Names names_of(Family);

}  // namespace suitei::regression
