#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "linalg/matrix.h"

namespace suitei::linalg {

/// Where the upper triangle of a symmetric matrix is not zero. Each row has its diagonal first.
struct Pattern {
  std::vector<std::size_t> starts{0};
  std::vector<std::uint32_t> columns;

  [[nodiscard]] std::size_t size() const { return starts.size() - 1; }
};

struct Entry {
  std::uint32_t index;
  double value;
};

/// The plan of a Cholesky factorisation, R'R = A, which serves every matrix of one pattern. The
/// last column is a right-hand side, carried along.
///
/// The rows of R start sparse, in the head, and fill in until the rest, the tail, is better dense.
class Elimination {
 public:
  /// The first `leading` rows are eliminated first, and should be nearly unconnected, as the levels
  /// of one factor are. The last `trailing` keep their place. Minimum degree orders the others.
  /// A plan that would pass `most_operations` is left unfinished, and costs infinitely many.
  Elimination(const Pattern& pattern, std::size_t leading, std::size_t trailing,
              double most_operations = HUGE_VAL);

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  /// What one factorisation costs, as so many scalar operations, and what it holds.
  [[nodiscard]] double operations() const { return operations_; }
  [[nodiscard]] double bytes() const;
  /// Whether many of the rows before the trailing ones fill in, and so are in the tail.
  [[nodiscard]] bool fills_in() const { return fills_in_; }

 private:
  friend class SparseCholesky;

  void find_fill(const std::vector<std::vector<std::uint32_t>>& rows, std::size_t leading,
                 std::size_t most_head, double most_operations);
  void place_entries(const Pattern& pattern);
  [[nodiscard]] std::size_t head() const { return head_.size(); }
  [[nodiscard]] std::size_t tail() const { return size() - head(); }

  double operations_ = 0;
  bool fills_in_ = false;
  /// Of each row of A, in R.
  std::vector<std::uint32_t> places_;
  Pattern head_;
  /// Where each row of the head reaches the tail's columns.
  std::vector<std::size_t> tail_starts_;
  /// Where each entry of A goes: an index into the head, or past its end into the tail.
  std::vector<std::size_t> targets_;
  /// For each column of the head, the entries above its diagonal: their rows and indices.
  std::vector<std::size_t> above_starts_;
  std::vector<std::pair<std::uint32_t, std::size_t>> above_;
};

class SparseCholesky {
 public:
  /// `values` follow the pattern. `plan` must outlive this.
  SparseCholesky(const Elimination& plan, std::span<const double> values);

  /// False if A is not positive definite to working precision; nothing else may then be asked.
  [[nodiscard]] bool is_valid() const { return is_valid_; }

  /// Of A without the right-hand side and the `skipped` trailing rows before it.
  [[nodiscard]] double log_determinant(std::size_t skipped = 0) const;

  /// The square of a row's diagonal entry in R: what the rows eliminated before it leave of A's.
  [[nodiscard]] double pivot(std::size_t row) const;

  /// The last `count` rows and columns of R before the right-hand side; they must be trailing ones.
  [[nodiscard]] Matrix trailing_rows(std::size_t count) const;

  /// The last diagonal entry less b' A^-1 b, and A^-1 b, for the right-hand side b.
  [[nodiscard]] double residual() const { return tail_[tail_.rows() - 1][tail_.rows() - 1]; }
  [[nodiscard]] std::vector<double> solution() const;

  /// Replaces each column x of `vectors` by A^-1 x. The right-hand side has no row there.
  /// The first `skipped` rows, which are leading ones, must be zero and are not solved for.
  void solve(Matrix& vectors, std::size_t skipped = 0) const;

  /// Exchanges the tail of R for its inverse: the methods below then apply, and those above do not.
  void invert();

  /// All zeros between calls.
  struct Scratch {
    std::vector<double> values;
    std::vector<bool> is_met;
    std::vector<std::uint32_t> head;
    std::vector<std::uint32_t> tail;
    std::vector<double> white;
  };

  /// x' A^-1 x, in time that depends on the rows that x reaches. Here and below, A is taken
  /// without the `skipped` trailing rows before the right-hand side.
  [[nodiscard]] double inverse_form(std::span<const Entry> x, Scratch& scratch,
                                    std::size_t skipped = 0) const;

  /// The rows and columns `indices` of A^-1, which must be trailing ones.
  [[nodiscard]] Matrix inverse_block(std::span<const std::uint32_t> indices,
                                     std::size_t skipped = 0) const;

  /// R^-1 z, whose covariance is A^-1 if z is white noise.
  [[nodiscard]] std::vector<double> colour(std::vector<double> z) const;

  /// A^-1 x.
  [[nodiscard]] std::vector<double> inverse_times(std::span<const Entry> x,
                                                  std::size_t skipped = 0) const;
  /// Adds a multiple of that, for each of several x, to a row of `sums`.
  void add_inverse_times(double multiple, std::span<const std::vector<Entry>> x,
                         Matrix& sums) const;

 private:
  [[nodiscard]] bool factor_head();
  void scatter_to_tail();
  /// Starts a forward substitution, in the order of R.
  [[nodiscard]] std::vector<double> whiten_head(std::span<const Entry> x) const;
  /// Finishes a back substitution, and returns to the order of A.
  [[nodiscard]] std::vector<double> substitute_head(std::vector<double> x) const;

  const Elimination* plan_;
  std::vector<double> head_;
  Matrix tail_;
  bool is_valid_ = false;
};

}  // namespace suitei::linalg
