#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "suitei/regression/model.h"

namespace suitei::regression {

struct PlotOptions {
  /// The coverage of the bands.
  double level = 0.95;

  /// A curve to draw for comparison, as an expression in the predictor: `x + sin(3*x)`.
  std::string truth{};

  /// Larger tables are sampled down to this many points, outliers first.
  std::size_t max_points = 2000;
};

/// An SVG document. With one numeric predictor it shows the data, the curve and its bands, or a
/// curve for each group of the categories beside it, and otherwise observed against predicted
/// values and the residuals. Each response has a row.
[[nodiscard]] std::string plot(const Model& model, const Data& data,
                               const PlotOptions& options = {}, const RunOptions& run = {});

/// Several models of the same columns, side by side on the same axes.
[[nodiscard]] std::string plot(const std::vector<Model>& models, const Data& data,
                               const PlotOptions& options = {}, const RunOptions& run = {});

}  // namespace suitei::regression
