#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

namespace suitei::optimize {

/// L-BFGS's two-loop recursion on inner products alone (Chen, Wang and Zhou 2014). The vectors lie
/// elsewhere, in rows: memory i has its step s in row 2i and its change of gradient y in 2i + 1.
class CurvaturePairs {
 public:
  explicit CurvaturePairs(std::size_t memories);

  /// The memory that the next pair should overwrite.
  [[nodiscard]] std::size_t next_memory() const { return next_; }
  /// How many rows hold something once it has.
  [[nodiscard]] std::size_t rows_with_next() const;
  [[nodiscard]] bool empty() const { return oldest_first_.empty(); }

  /// Takes in the pair just written, given every row's product with its y, unless s . y is not
  /// positive.
  void add(std::span<const double> with_y);
  void clear();

  /// -H g = gradient_factor * g + sum_r row_factors[r] * row r.
  struct Direction {
    double gradient_factor = 0;
    std::vector<double> row_factors;
  };
  /// Needs at least one pair, and every row's product with g.
  [[nodiscard]] Direction direction(std::span<const double> with_gradient) const;

 private:
  std::size_t memories_;
  std::size_t next_ = 0;
  std::size_t written_ = 0;
  std::deque<std::size_t> oldest_first_;
  /// s_i . y_j (kept for i no newer than j) and y_i . y_j, at i * memories + j.
  std::vector<double> sy_;
  std::vector<double> yy_;
};

}  // namespace suitei::optimize
