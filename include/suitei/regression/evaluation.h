#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "suitei/regression/model.h"

namespace suitei::regression {

/// About a tenth of the observations, by their predicted mean.
struct PredictionBin {
  double observations = 0;
  double predicted = 0;
  double observed = 0;
  double coverage = not_available;
};

/// How well a model predicts some rows, on the scale of the formula's left side.
struct Evaluation {
  std::string formula;
  Family family = Family::gaussian;
  double level = 0.95;
  /// The rows that have a response and a prediction, and the others.
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;

  double rmse = not_available;
  /// The mean log predictive density; higher is better.
  double log_score = not_available;
  /// The share of the responses that their intervals hold; not available for map.
  double coverage = not_available;

  /// For binomial, over the trials. The last is the mean gap between predicted and observed in
  /// `bins`.
  double auc = not_available;
  double brier = not_available;
  double calibration_error = not_available;

  std::vector<PredictionBin> bins{};
  /// For binomial: at most some hundred points of the ROC curve.
  std::vector<double> false_positive_rates{};
  std::vector<double> true_positive_rates{};
  std::vector<Warning> warnings{};

  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_json() const;
  /// With plots, as a fragment and as a whole document.
  [[nodiscard]] std::string to_html() const;
  [[nodiscard]] std::string to_page() const;
};

/// Throws InvalidArgument for a model with several responses.
[[nodiscard]] Evaluation evaluate(const Model& model, const Data& data, double level = 0.95,
                                  const RunOptions& run = {});

}  // namespace suitei::regression
