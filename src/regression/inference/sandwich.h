#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "regression/numerics.h"
#include "suitei/regression/errors.h"

/// Robust covariances: bread * meat * bread', where the meat is that of the rows' scores. Nothing
/// here knows a model.
namespace suitei::regression::detail {

/// With one column for each entry of `cluster`. Throws InvalidArgument for options that exclude
/// each other.
[[nodiscard]] ErrorOptions checked_errors(ErrorOptions options);

/// "HC3", "clustered by firm" and so on.
[[nodiscard]] std::string describe_errors(const ErrorOptions& options);

/// Sums the products of scores. A score is a row's terms times its weighted residual.
class Meat {
 public:
  /// `options` are checked ones.
  Meat(std::size_t width, const ErrorOptions& options);

  /// Takes the rows in order. `clusters` has a small index for each
  /// clustering column; the row stands for `frequency` equal ones.
  void add(std::span<const double> score, std::span<const std::uint32_t> clusters = {},
           double frequency = 1);

  /// Whose number of clusters G goes into the factor G / (G - 1): R's sandwich takes that of each
  /// sum, and fixest the fewest.
  enum class Correction : std::uint8_t { each, fewest };

  /// With the corrections for a small sample. For HC3 the scores already hold theirs.
  [[nodiscard]] Matrix total(double observations, double parameters,
                             Correction correction = Correction::each) const;

  /// Of the column that has the fewest; zero without clusters.
  [[nodiscard]] std::size_t clusters() const;

 private:
  [[nodiscard]] std::size_t clusters_of(std::size_t way) const;

  std::size_t width_;
  ErrorOptions options_;

  /// Without clusters: half the meat, to which its transpose is added.
  Matrix half_;
  /// The last scores, the newest at rows_ % their number.
  std::vector<std::vector<double>> recent_;
  std::uint64_t rows_ = 0;

  /// The sum of each cluster's scores: by the first column, the second, and both.
  std::vector<std::vector<double>> sums_;
  std::vector<std::vector<bool>> is_met_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> pairs_;
};

[[nodiscard]] Matrix sandwich(const Matrix& bread, const Matrix& meat);

}  // namespace suitei::regression::detail
