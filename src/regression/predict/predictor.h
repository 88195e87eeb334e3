#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "regression/data/expander.h"
#include "regression/fit/fitted.h"

namespace suitei::regression::detail {

/// Evaluates a model on chunks of rows, a slice at a time. Each thread needs its own.
class Predictor {
 public:
  /// `positions` are as for Expander, and `rows` is the most that a chunk will have.
  Predictor(const Fitted& fitted, std::vector<std::optional<std::size_t>> positions,
            std::size_t rows);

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
    return weight(basis_.precision_input, row);
  }
  [[nodiscard]] double frequency(std::size_t row) const {
    return weight(basis_.frequency_input, row);
  }

  /// Whether the fit would have used the row. Like observed(), it needs all the inputs.
  [[nodiscard]] bool is_usable(std::size_t row) const;
  [[nodiscard]] ConstWideRun observed(std::size_t response);

  /// Needs a model that has one. Both observed() and means() leave it out.
  [[nodiscard]] ConstWideRun offset() { return expander_.offset(); }

  /// Axes of the posterior by rows.
  [[nodiscard]] Matrix coordinates(std::size_t response) const {
    return fitted_.posterior(response).loadings(forms_).values;
  }
  [[nodiscard]] WideMatrix means(std::size_t response) const;
  [[nodiscard]] Projection project(std::size_t response) const;

  /// Appends the chunk's predictions.
  void predict(const Chunk& chunk, const PredictOptions& options, Predictions& result);

 private:
  [[nodiscard]] double weight(std::optional<std::size_t> input, std::size_t row) const {
    return input ? expander_.input(*input, row) : 1;
  }
  void find_cells();
  void centre_terms();
  /// What the absorbed effects make of one of their columns, in each row.
  [[nodiscard]] WideMatrix absorbed_part(std::size_t column) const;
  [[nodiscard]] bool is_out_of_range(std::size_t row) const;
  void flag_rows(bool is_complete);
  void flag_unconnected();
  void predict_slice(std::size_t response, const PredictOptions& options,
                     const Projection::Coverage& coverage, Prediction& result);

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
  /// The mean of each row, less any offset and absorbed effects.
  LinearForms forms_;
  std::vector<RowFlag> flags_;
  std::vector<bool> extrapolated_;
  /// For each pair of absorbed factors, once it is needed.
  std::vector<std::vector<std::uint32_t>> components_;
};

}  // namespace suitei::regression::detail
