#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "regression/fit/fitted.h"

namespace suitei::regression::detail {

/// The observations and parameters that robust errors correct for, counted as in fixest. An
/// absorbed factor that is nested in the clusters costs no parameter. A row that is alone in its
/// level, a singleton, says nothing of the coefficients, so neither it nor that level counts
/// (Correia, 2015).
class AbsorbedCounts {
 public:
  /// `ways` is the number of clustering columns.
  AbsorbedCounts(const Fitted& fitted, std::size_t ways);

  /// Takes each row's cell of each absorbed factor, and its cluster in each way.
  void add(std::span<const std::uint32_t> cells, std::span<const std::uint32_t> clusters,
           double frequency);
  /// Also takes each row that may be a singleton.
  void hold(std::span<const std::uint32_t> cells, double frequency);

  /// Removing one may leave another alone. Returns the held rows that remain, by their order.
  [[nodiscard]] std::vector<std::size_t> remove_singletons();

  [[nodiscard]] double observations() const { return observations_; }
  [[nodiscard]] double parameters() const;

 private:
  bool remove_if_alone(std::size_t held);

  std::size_t ways_;
  double observations_;
  /// Of the terms, with the one constant that absorbed effects share. A curve counts its effective
  /// degrees of freedom.
  double terms_;
  /// For each factor: what it adds to those, and in each way whether it is nested so far.
  std::vector<std::size_t> degrees_;
  std::vector<std::uint8_t> is_nested_;
  /// For each cell: its observations, and in each way its last row's cluster.
  std::vector<double> sizes_;
  std::vector<std::uint32_t> clusters_;
  std::vector<std::uint32_t> held_cells_;
  std::vector<double> held_frequencies_;
};

}  // namespace suitei::regression::detail
