#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "regression/bases/basis.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

/// The way back from a transformed response, such as log(y + 1), to its column.
class OriginalScale {
 public:
  /// Nothing unless the response is one column under logs, roots, powers and arithmetic with
  /// constants.
  [[nodiscard]] static std::optional<OriginalScale> of(const Basis& basis, std::size_t response);

  [[nodiscard]] const std::string& column() const { return column_; }
  [[nodiscard]] bool is_identity() const { return steps_.empty(); }

  /// The column's mean, if the response is Normal.
  [[nodiscard]] double mean(double centre, double sd) const { return moments(centre, sd).first; }

  /// Needs the standard deviations. With `has_doubt`, those of a new observation include the doubt
  /// about its mean.
  void convert(Prediction& prediction, bool has_doubt) const;

 private:
  bool undo(const Syntax& node);
  [[nodiscard]] double operator()(double value) const;
  /// The mean and the standard deviation.
  [[nodiscard]] std::pair<double, double> moments(double centre, double sd) const;

  std::string column_;
  /// The outermost function's inverse first.
  std::vector<std::function<double(double)>> steps_;
};

/// One for each response. Throws InvalidArgument if some response has none.
[[nodiscard]] std::vector<OriginalScale> original_scales(const Basis& basis);

}  // namespace suitei::regression::detail
