#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "suitei/regression/model.h"

namespace suitei::regression {

struct EffectOptions {
  /// Columns of the data. By default all that the plain terms read, but factors of over 30 levels.
  std::vector<std::string> of{};
  /// The coverage of the intervals.
  double level = 0.95;
  /// Whether to find Effects::curves too.
  bool curves = false;
};

/// What a change in one predictor does to the mean response, on average over the rows.
struct Effect {
  std::string predictor;
  /// "per unit", or two of its values, as in "b - a".
  std::string change;

  /// The last three are not available for map, and none is if the data does not determine it.
  double estimate = not_available;
  double standard_error = not_available;
  double lower = not_available;
  double upper = not_available;
};

/// The average mean response, were one predictor to have each of some values in every row.
struct EffectCurve {
  std::string predictor;
  /// One of the two is filled.
  std::vector<double> x{};
  std::vector<std::string> levels{};

  std::vector<double> mean{};
  std::vector<double> lower{};
  std::vector<double> upper{};
};

struct Effects {
  std::string formula;
  /// What the effects are on: "y" for log(y), and "P(y = yes)" for a response of text.
  std::string response;
  double level = 0.95;
  /// The rows averaged over, which are a sample if the table is large, and all that were given.
  std::uint64_t rows = 0;
  std::uint64_t given_rows = 0;

  std::vector<Effect> effects{};
  std::vector<EffectCurve> curves{};

  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_html() const;
  [[nodiscard]] std::string to_json() const;
  /// A panel for each curve.
  [[nodiscard]] std::string to_svg() const;
};

/// Average marginal effects, on the response's own scale. The rows need no response. Throws
/// InvalidArgument for a model with several, or for a name that is not one of its predictors.
[[nodiscard]] Effects effects(const Model& model, const Data& data,
                              const EffectOptions& options = {}, const RunOptions& run = {});

}  // namespace suitei::regression
