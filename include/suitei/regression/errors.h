#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "suitei/option.h"

namespace suitei::regression {

enum class StandardErrors : std::uint8_t {
  classical,
  hc1,  ///< White's, times n / (n - k).
  hc3,  ///< With each residual divided by one less its leverage.
};

[[nodiscard]] Names names_of(StandardErrors);

enum class Noise : std::uint8_t {
  even,    ///< One variance for all the rows, but for their precision weights.
  uneven,  ///< A variance that depends on the fitted value and the predictors.
};

[[nodiscard]] Names names_of(Noise);

/// For ml and bayes: standard errors that allow for uneven or correlated noise. They take a second
/// pass over the rows, so such a model cannot be updated or merged.
struct ErrorOptions {
  StandardErrors se = StandardErrors::classical;

  /// One or two columns; an entry may also name both, as "firm,year".
  std::vector<std::string> cluster{};

  /// The longest lag, in rows.
  std::optional<int> newey_west{};

  [[nodiscard]] Options list();
  [[nodiscard]] bool is_classical() const { return *this == ErrorOptions{}; }
  bool operator==(const ErrorOptions&) const = default;
};

}  // namespace suitei::regression
