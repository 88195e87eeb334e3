#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace suitei::regression {

/// How the prior settles the scales of the weights.
enum class PriorScale : std::uint8_t {
  integrate,  ///< Gives all the slopes one scale, and averages over it under a half-Cauchy prior.
  evidence,   ///< Takes that one scale at the global maximum of the evidence.
  ard,        ///< Gives each slope its own scale, by the evidence; a scale of zero prunes it.
  adaptive,   ///< Averages over a scale for each factor, and lets a few slopes stand out.
  weak,       ///< Leaves plain terms to the rows, or is adaptive if those cannot estimate them.
};

[[nodiscard]] std::string_view to_string(PriorScale scale);
[[nodiscard]] PriorScale parse_prior_scale(std::string_view name);

/// The default needs no tuning and does not depend on units or origin. Numbers and categories get
/// the estimates of least squares. Group terms and curves are shrunk, by scales that are integrated
/// out with the noise.
///
/// At most one of `weight_precision`, `ridge` and `known_weights` replaces that prior on the
/// weights. Vectors follow the order of Summary::terms, the intercept first.
struct Prior {
  /// The precision of a Normal prior on the raw weights: one number for all of them, one for each
  /// (zero is flat), or a whole matrix, row by row.
  std::vector<double> weight_precision{};

  /// The mean of that prior. Empty means zero.
  std::vector<double> weight_mean{};

  /// Multiplies `weight_precision` by the noise precision, which makes the prior Normal-Gamma.
  bool scaled_by_noise = false;

  /// The ridge penalty on the raw slopes; the intercept is flat. Zero is the flat prior.
  std::optional<double> ridge{};

  /// Fixes the weights, so that only the noise is estimated.
  std::vector<double> known_weights{};

  /// Fixes the noise.
  std::optional<double> noise_sd{};

  /// A Gamma prior on the noise precision. Both zero leaves the choice to the library.
  double noise_shape = 0;
  double noise_rate = 0;

  PriorScale scale = PriorScale::weak;

  bool operator==(const Prior&) const = default;

  /// A JSON object with the names above as keys; a matrix is a list of rows.
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] static Prior from_json(std::string_view json);
  [[nodiscard]] static Prior load(const std::filesystem::path& path);
};

}  // namespace suitei::regression
