#pragma once

#include <cstddef>
#include <cstdint>

#include "base/memory.h"
#include "lattice/exact/transitions.h"

namespace suitei::lattice {

/// A row, which has one number for each label of a token, is padded to a multiple of this: with
/// `impossible` if it holds scores, and with 0 if it holds probabilities.
inline constexpr std::size_t row_padding = 8;
[[nodiscard]] constexpr std::size_t padded(std::size_t count) {
  return round_up(count, row_padding);
}

/// A number for each pair of labels at adjacent tokens. Its rows are not padded, but `row_padding`
/// readable numbers follow the last, and none is NaN or +infinity.
struct Block {
  const double* cells = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return cells[row * columns + column];
  }
};

/// The lattice's inner loops, for one instruction set. `count` is before padding.
struct LatticeKernels {
  /// Pads a row of scores, then subtracts and returns its maximum. That is not finite if the row
  /// has overflowed or is all impossible.
  double (*shift)(double* row, std::size_t count);
  /// Shifts padded rows in turn, and adds their maxima to `sum`. Stops before a row whose maximum
  /// is not finite, and returns how many it did.
  std::size_t (*shift_rows)(double* rows, std::size_t tokens, std::size_t count, double& sum);
  /// As shift(), after row += addend.
  double (*add_and_shift)(double* row, const double* addend, std::size_t count);
  /// The first index of the maximum of a row of scores.
  std::size_t (*argmax)(const double* row, std::size_t count);

  /// out[j] = max over i of in[i] + block[i][j]. If `floors` and `ceilings`, bounds on the block's
  /// rows, are not null, it skips the rows that cannot win. `live` is scratch for block.rows ids.
  void (*max_product)(const double* in, Block block, const double* floors, const double* ceilings,
                      std::uint32_t* live, double* out);
  /// out[j] = sum over i of in[i] * block[i][j].
  void (*sum_product)(const double* in, Block block, double* out);

  /// Exponentiates in place, with 0 for anything below -500. Returns the largest magnitude of a
  /// score that is not impossible. Writes padded(count) numbers.
  double (*exponentiate)(double* scores, std::size_t count);

  /// out = incoming * exp(scores), normalised. Returns the sum before that, or, if `strict`, 0 when
  /// a product that should be positive comes near underflow.
  double (*emit)(const double* incoming, const double* scores, std::size_t count, bool strict,
                 double* out);

  /// With ratios[j] = marginals[j] / incoming[j], pair (i, j) has probability
  /// in[i] * block[i][j] * ratios[j]. Sums that over j into `out`, and adds it to
  /// `pairs`, a matrix of padded rows, unless that is null.
  void (*step_back)(const double* in, Block block, const double* marginals, const double* incoming,
                    double* ratios, double* pairs, double* out);
};

[[nodiscard]] const LatticeKernels& lattice_kernels();

}  // namespace suitei::lattice
