#include "crf/tag/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "crf/model/model_data.h"

namespace suitei::crf {
namespace {
constexpr const char* slope_key = "calibration.slope";
constexpr const char* intercept_key = "calibration.intercept";
}  // namespace

double log_odds(double probability) {
  constexpr double most = 12;
  return std::clamp(std::log(probability) - std::log1p(-probability), -most, most);
}

double Calibration::probability(double odds) const {
  return 1 / (1 + std::exp(-slope * odds - intercept));
}

// Each step is Newton's with p (1 - p) replaced by its bound of 1 / 4, so it cannot overshoot
// (Boehning and Lindsay 1988).
Calibration Calibration::fit(std::span<const Judged> entities) {
  constexpr double slope_precision = 4;
  constexpr double intercept_precision = 0.5;
  double xx = slope_precision;
  double x1 = 0;
  const double ones = intercept_precision + static_cast<double>(entities.size()) / 4;
  for (const Judged& entity : entities) {
    xx += entity.log_odds * entity.log_odds / 4;
    x1 += entity.log_odds / 4;
  }
  const double determinant = xx * ones - x1 * x1;
  Calibration map;
  double step = 1;
  for (int iteration = 0; iteration < 2000 && step > 1e-6; ++iteration) {
    double by_slope = slope_precision * (1 - map.slope);
    double by_intercept = -intercept_precision * map.intercept;
    for (const auto [x, is_right] : entities) {
      const double residual = (is_right ? 1 : 0) - map.probability(x);
      by_slope += residual * x;
      by_intercept += residual;
    }
    // A positive slope keeps the entities in the model's own order.
    constexpr double least_slope = 0.05;
    const double slope =
        std::max(map.slope + (ones * by_slope - x1 * by_intercept) / determinant, least_slope);
    const double shift = (by_intercept - x1 * (slope - map.slope)) / ones;
    step = std::abs(slope - map.slope) + std::abs(shift);
    map = {slope, map.intercept + shift};
  }
  return map;
}

std::optional<Calibration> Calibration::of(const Model& model) {
  const std::optional<double> slope = number_fact(model, slope_key);
  if (!slope) return std::nullopt;
  return Calibration{*slope, number_fact(model, intercept_key).value_or(0)};
}

Model Calibration::saved_in(const Model& model) const {
  return model.with_metadata(slope_key, fmt::format("{:.3f}", slope))
      .with_metadata(intercept_key, fmt::format("{:.3f}", intercept));
}

}  // namespace suitei::crf
