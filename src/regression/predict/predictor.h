#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "regression/data/expander.h"
#include "regression/noise/noise_model.h"

namespace suitei::regression::detail {

/// Evaluates a model on chunks of rows, a slice at a time. Each thread needs its own.
class Predictor {
 public:
  /// `positions` are as for Expander, and `rows` is the most that a chunk will have.
  Predictor(const Fitted& fitted, std::vector<std::optional<std::size_t>> positions,
            std::size_t rows);

  /// From now on only means() is wanted, and not to every digit. It may then skip forms().
  void allow_rough_means();

  /// Calls `visit` after expanding each slice; the methods below then apply to it.
  void for_each_slice(const Chunk& chunk, const std::function<void()>& visit);

  [[nodiscard]] const Expander& rows() const { return expander_; }
  /// Negative for one that the fit never saw.
  [[nodiscard]] std::int32_t cell(std::size_t grouping, std::size_t row) const {
    return cells_[grouping][row];
  }
  [[nodiscard]] RowFlag flag(std::size_t row) const { return flags_[row]; }

  /// 1 if the model or the data has no such weights.
  [[nodiscard]] double precision(std::size_t row) const {
    return working_weights_.empty() ? weight(basis_.precision_input, row) : working_weights_[row];
  }
  /// Replaces the precisions, for this slice.
  void reweight(std::vector<double> weights) { working_weights_ = std::move(weights); }
  [[nodiscard]] double frequency(std::size_t row) const {
    return weight(basis_.frequency_input, row);
  }

  /// Whether the fit would have used the row. Like observed(), it needs all the inputs.
  [[nodiscard]] bool is_usable(std::size_t row) const;
  [[nodiscard]] ConstWideRun observed(std::size_t response);

  /// Needs a model that has one. Both observed() and means() leave it out.
  [[nodiscard]] ConstWideRun offset() { return expander_.offset(); }

  /// The mean of each row, less any offset and absorbed effects.
  [[nodiscard]] const LinearForms& forms() const { return forms_; }
  [[nodiscard]] WideMatrix means(std::size_t response) const;
  [[nodiscard]] Projection project(std::size_t response) const;
  /// At precision 1.
  [[nodiscard]] std::vector<double> rough_leverages(std::size_t response) const;

  /// A row's number, or its level's index, which is negative for a new one.
  [[nodiscard]] double covariate(const Covariate& which, std::size_t row) const {
    return which.kind == Covariate::Kind::number ? expander_.input(which.index, row)
                                                 : expander_.level(which.index, row);
  }
  /// At precision 1. `mean` is the row's fitted value, with any offset.
  [[nodiscard]] VarianceFunction::Value noise(const VarianceFunction& function, std::size_t row,
                                              double mean) const;

  /// The share of the fitted rows that are in the row's cell; 1 if the sums do not say.
  [[nodiscard]] double cell_share(std::size_t grouping, std::size_t row) const;

  /// For each row, the most that one column alone would make its leverage, times the number of
  /// rows: a number's squared z-score, or one over a level's share. Large factors are left out.
  [[nodiscard]] std::vector<double> rarities() const;

  /// Appends the chunk's predictions. `noise` has a model for each response, or none.
  void predict(const Chunk& chunk, const PredictOptions& options, std::span<const NoiseModel> noise,
               Predictions& result);

 private:
  [[nodiscard]] double weight(std::optional<std::size_t> input, std::size_t row) const {
    return input ? expander_.input(*input, row) : 1;
  }
  void find_cells();
  void centre_terms();
  [[nodiscard]] WideMatrix rough_means(std::size_t response) const;
  /// What the absorbed effects make of one of their columns, in each row.
  [[nodiscard]] WideMatrix absorbed_part(std::size_t column) const;
  [[nodiscard]] double absorbed_leverage(std::size_t row) const;
  [[nodiscard]] bool is_out_of_range(std::size_t row) const;
  void flag_rows();
  void flag_unconnected();
  [[nodiscard]] bool has_new_level(std::size_t row) const;

  /// From the linear predictor's figures, which are the last of `result`, to the response's.
  void apply_family(std::size_t row, const Projection* projection,
                    const Projection::Spread& of_mean, const PredictOptions& options,
                    Prediction& result) const;

  class Spreads;
  void predict_slice(std::size_t response, const PredictOptions& options, Spreads& spreads,
                     Prediction& result);

  const Fitted& fitted_;
  const Totals& totals_;
  const Basis& basis_;
  std::vector<Site> sites_;
  std::size_t capacity_;
  Expander expander_;
  /// The scheme's numbers, and the ones.
  Block block_;
  /// For each grouping and row, its cell; negative for one that the fit never saw.
  std::vector<std::vector<std::int32_t>> cells_;
  bool is_rough_ = false;
  /// Whether no row of the slice has a missing value.
  bool is_complete_ = false;
  LinearForms forms_;
  std::vector<double> working_weights_;
  std::vector<RowFlag> flags_;
  std::vector<bool> extrapolated_;
  /// For each pair of absorbed factors, once it is needed.
  std::vector<std::vector<std::uint32_t>> components_;
};

}  // namespace suitei::regression::detail
