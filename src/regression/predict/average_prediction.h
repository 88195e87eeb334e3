#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "regression/data/row_sample.h"
#include "regression/families/likelihood.h"
#include "regression/predict/original_scale.h"
#include "regression/predict/predictor.h"
#include "suitei/regression/effects.h"

namespace suitei::regression::detail {

/// A weighted sum of the mean responses of some rows, with what its error takes.
struct PredictionSum {
  double value = 0;
  /// Its gradient, as in LinearForms.
  std::vector<double> terms{};
  std::map<std::uint32_t, double> effects{};
  /// If the posterior was sampled: its value at each kernel's centre.
  std::vector<double> draws{};
};

/// Averages a model's predictions over some rows, after one of their columns is changed.
class AveragePrediction {
 public:
  /// Keeps a sample of at most `most_rows`. The model must outlive this.
  AveragePrediction(const Model& model, Source& source, std::size_t most_rows,
                    const RunOptions& run);

  [[nodiscard]] const RowSample& sample() const { return sample_; }
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  /// They add up to 1. A row without a prediction has none.
  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }
  /// What the predictions are of.
  [[nodiscard]] std::string response() const;

  /// Adds each row's mean times its multiple, with every input of this name replaced. A row without
  /// a prediction makes the sum NaN, unless its multiple is 0.
  void add(const std::string& name, ColumnView replacement, std::span<const double> multiples,
           PredictionSum& sum) const;

  /// By the posterior's draws, or else by the delta method. That of a mean, which `is_level`, is
  /// taken on the scale of the link, so that it stays within the response's range.
  void describe(const PredictionSum& sum, double level, bool is_level, Effect& effect) const;

 private:
  /// The mean response at a linear predictor, and its derivative.
  [[nodiscard]] std::pair<double, double> respond(const Predictor& slice, std::size_t row,
                                                  double eta) const;
  [[nodiscard]] Link link() const;
  void add_slice(Predictor& slice, std::span<const double> multiples, PredictionSum& sum) const;

  const Model& model_;
  const Fitted& fitted_;
  std::optional<OriginalScale> scale_;
  std::vector<std::optional<std::size_t>> positions_;
  std::vector<Input> inputs_;
  RowSample sample_;
  std::vector<std::vector<std::string_view>> words_;
  Chunk chunk_;
  std::vector<double> shares_;
};

}  // namespace suitei::regression::detail
